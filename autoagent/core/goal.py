"""What a goal's own words say: the files that it asks for, its parts, its topic and its question."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from autoagent.core.language import QUESTION_WORD, keywords, sentences
from autoagent.core.text import URL

_SUFFIX = r"(?i:md|markdown|txt|csv|tsv|json|html?|ya?ml|xml|py|toml|tex|rst|pdf|docx|xlsx|png|pddl|log|sql|css|sh)"
FILE = re.compile(
    rf"""(?<![\w'’])["'“‘`]([\w/-][\w ./()-]{{0,80}}\.{_SUFFIX})["'”’`]"""
    rf"|(?<![A-Za-z0-9_./@-])((?:\.?/)?(?:[A-Za-z0-9_À-ɏЀ-ӿ./-]+|(?<!\w)(?:(?![A-Za-z])[\w/-])+)\.{_SUFFIX})(?![A-Za-z0-9_]|\.\w)"
)
_WRITES = (
    r"writ\w+|sav\w+|creat\w+|put|output|produc\w+|stor\w+|print|append|add|record|mak\w+|generat\w+|updat\w+|draft|"
    r"leave|deliver|export|fill|build|prepare|compile|note down"
)
_READS = (
    r"read\w*|from|us(?:e|ing)|(?<!the )follow\w*|open|see|"
    r"about|of|summari[sz]e|translate|based on|according to|check|review|"
    r"delete|remove|rename|move|copy|convert|whether|if|like|with|compare|analy[sz]e|run|explain|what|find|merge|on"
)
_DELIVERS = (
    r"research|find|sort|write|finish|compare|list|summari[sz]e|create|make|draft|collect|organi[sz]e|identify|"
    r"describe|explain|produce|build"
)
_CUE = re.compile(rf"\b(?:(?P<writes>{_WRITES})|(?P<reads>{_READS})|(?P<into>to|into|as|in|called|named))\b", re.I)
_NEGATION = re.compile(r"\b(?:not|never|don['’]t|without)\s+(?:\w+\s+)?$", re.I)
_TASK_WORDS = """
    agent answer answers anything brief briefing cannot citation citations cite cited compare comparison create
    decision docs document documents each every fact facts file files fill find findings finish folder folders follow
    following found give information internet just learn literature look make markdown memo need needs note notes online
    only organise organize page pages please produce profile put report research review save say search sheet short sort
    source sources study summarise summarize summary synthesis tell template templates theme themes use using web write
"""
TASK_WORDS = frozenset(_TASK_WORDS.split())
_PROCEDURE = """
    alone bare before browse browsing called concise else explanation few final form goes here keep last named nothing
    phrase possible question record reply result searching sentence should single store there word words
    briefly contain contains fewer know less like task under want wondering
"""
_PROCEDURE_WORDS = frozenset(_PROCEDURE.split())
_IMPERATIVE = r"(?:write|save|put|record|store|give|output|leave|place|print)"
_DELIVERY = re.compile(
    rf"(?:[,;]? (?:and |then )*|^){_IMPERATIVE}\b(?:(?!\b{_IMPERATIVE}\b)[^@?]){{0,80}}@[^?]*$", re.I
)
_TOPIC = re.compile(
    r"\b(?:about|on|regarding|concerning|covering|research|investigate|study|survey|profile|compare|explore|of|for|"
    r"describe|explain|(?:subject|topic):)\s+(?:the (?:topic|subject) (?:of )?)?"
    r"((?:(?!\s(?:according to|based on|online|on the (?:web|internet))\b)"
    r"(?!\s(?:and|then|to|in|into|as|from|using|following|with|by)\s+(?:then\s+)?(?:the\s+|a\s+|my\s+|our\s+)?"
    rf"(?:(?:{_WRITES}|sort|cite|finish|organi[sz]e|summari[sz]e|"
    r"web|files?|documents?|sources?|(?:[\w-]+ ){0,3}template)\b"
    r"|@))(?!,\s+(?:and\s+)?(?:then|following|using|citing|sort|save|write|put|with|from|in|finish)\b)[^;:@?\n])+)",
    re.I,
)
_RESEARCH = re.compile(
    r"\b(?:research|investigat|survey|compar|profile|overview|brief|report|find|look (?:up|into)|search|study|"
    r"summari[sz]e|review|learn|gather|collect|explain|describe|analy[sz]e|facts|sources)",
    re.I,
)


def _only_procedure(text: str) -> bool:
    """Whether these words only say how to work and where the result goes."""
    words = keywords(text)
    own = [word for word in words if word not in TASK_WORDS and word not in _PROCEDURE_WORDS]
    return "?" not in text and len(own) <= len(words) / (2 if "@" in text else 4)


def files_in(text: str) -> list[str]:
    return list(dict.fromkeys(quoted or plain for quoted, plain in FILE.findall(URL.sub(" ", text))))


def files_to_write(text: str, exists: Callable[[str], bool]) -> list[str]:
    """A file that is absent is wanted, unless the words before it say otherwise. One that exists needs a clear verb."""
    wanted = []
    for sentence in (line for one in sentences(URL.sub(" ", text)) for line in one.split("\n")):
        for found in FILE.finditer(sentence):
            name, before = found[1] or found[2], FILE.sub("@", sentence[: found.start()][-300:]).rpartition(";")[2]
            cues = list(_CUE.finditer(before))
            while len(cues) > 1 and cues[-1][0].lower() in ("called", "named"):
                cues.pop()
            verbs = [cue for cue in cues if not cue["into"]]
            writes = [cue for cue in verbs if cue["writes"]]
            far = bool(cues) and len(before[cues[-1].end() :].split()) > 4 and "@" not in before[cues[-1].end() :]
            if name.casefold().startswith(("sources/", "templates/")) or re.match(
                r"\s*template", sentence[found.end() :]
            ):
                continue
            if writes and _NEGATION.search(before[: writes[-1].start()]):
                continue
            if cues and cues[-1]["reads"] and not (far and writes):
                continue
            preposition = cues[-1][0].lower() if cues and cues[-1]["into"] else ""
            if (
                preposition == "in"
                and verbs
                and not writes
                and re.match("read|follow|us|see|check|find", verbs[-1][0], re.I)
            ):
                continue
            clear = bool(writes) and (preposition in ("to", "into", "as") or cues[-1] is writes[-1])
            if clear or not exists(name):
                wanted.append(name.removeprefix("./"))
    return list(dict.fromkeys(wanted))


@dataclass(frozen=True)
class Goal:
    text: str

    @cached_property
    def files(self) -> list[str]:
        return files_in(self.text)

    @cached_property
    def prose(self) -> str:
        """With @ in place of each file, folder and address."""
        return re.sub(r"(?<!\S)[\w.-]+/(?![\w])", "@", FILE.sub("@", URL.sub("@", self.text)))

    @cached_property
    def parts(self) -> list[str]:
        """The items of a goal that is written as a list."""
        items = re.findall(r"^[ \t]*(?:\d+[.)]|[-*•]) +(.+)", self.text, re.M)
        inline = re.split(r"(?:^|\s)\(?\d[.)]\s+", self.text)[1:] if re.search(r"1[.)] .+ \(?2[.)] ", self.text) else []
        return [item.strip(" ,;") for item in items or inline] if len(items or inline) > 1 else []

    @cached_property
    def deliverables(self) -> list[str]:
        """Its list, or else its clauses where three or more each ask for something."""
        clauses = re.split(
            rf"(?:[,;.]\s+(?:and )?(?:then )?| (?:and )?then | and )(?=(?:{_DELIVERS})\b)", self.text, flags=re.I
        )
        return self.parts or ([one.strip(" .") for one in clauses] if len(clauses) > 2 and not self.question else [])

    @cached_property
    def topic(self) -> str:
        """What it is about, without the words that only say what to do."""
        for sentence in (line for one in sentences(self.prose) for line in one.split("\n")):
            at = 0
            while found := _TOPIC.search(sentence, at):
                phrase = found[1].strip(" .,\"'“”")
                words = keywords(phrase)
                if words and words[0] not in TASK_WORDS and "template" not in words:
                    return phrase[:150]
                at = found.start(1)
        words = [word for word in re.findall(r"[^\W_][\w'’-]*", self.prose) if set(keywords(word)) - TASK_WORDS]
        return " ".join(words[:12])

    @cached_property
    def question(self) -> str:
        """The one question that it asks, if that is all it wants."""
        if self.parts:
            return ""
        text = re.sub(r" ?\([^()]*@[^()]*\)", "", self.prose)
        if (quoted := re.search(r"[\"“]([^\"“”@]{10,}\?)[\"”]", text)) and _only_procedure(
            text.replace(quoted[0], " ")
        ):
            return quoted[1]
        kept = []
        for sentence in (one for line in text.split("\n") for one in sentences(line)):
            while (colon := re.match(r"(.*?)(?:: | [-–—] )", sentence)) and _only_procedure(colon[1]):
                sentence = sentence[colon.end() :]
            sentence = _DELIVERY.sub("", sentence).strip()
            kept += [] if "@" in sentence or _only_procedure(sentence) else [sentence]
        marked = [n for n, one in enumerate(kept) if re.search("[?？]", one)]
        if len(marked) > 1 or not kept:
            return ""
        whole = " ".join(kept[: marked[0] + 1] if marked else kept)  # statements before a question belong to it
        if indirect := re.match(
            rf"(.*?)\b(?:find out|tell me|look up|determine|find|work out),? ({QUESTION_WORD}\b.+)", whole, re.I
        ):
            return indirect[2].rstrip(".? ") + "?" if _only_procedure(indirect[1]) else ""
        if re.match(r"(?:please )?(?:can|could|would|will) you\b", whole, re.I):
            return ""
        one_answer = re.search(
            r"\b(?:the|your|an?|short|final) answer\b|\b(?:this|the|following) question\b", self.prose, re.I
        )
        asks = marked or one_answer or re.match(rf"{QUESTION_WORD}\b", whole, re.I)
        return whole[: max(whole.rfind("?"), whole.rfind("？")) + 1] or whole if asks else ""

    @cached_property
    def wants_web(self) -> bool:
        return bool(re.search(r"\b(?:web|online|internet)\b", self.text, re.I) and not self.forbids_web)

    @cached_property
    def forbids_web(self) -> bool:
        return bool(
            re.search(r"\b(?:not|no|never|without|don['’]t)\b[^.,;]{0,20}\b(?:web|online|internet)\b", self.text, re.I)
        )

    @cached_property
    def documents_only(self) -> bool:
        """Whether it points at the user's documents, and not at the web as well."""
        pointed = r"\bsources(?:/| folder)|\b(?:my|our|these|the|provided|attached) (?:documents|docs|files|papers)\b"
        return self.forbids_web or (bool(re.search(pointed, self.text, re.I)) and not self.wants_web)

    @cached_property
    def wants_research(self) -> bool:
        return self.wants_web or self.documents_only or bool(_RESEARCH.search(self.prose))

    def names_template(self, name: str) -> bool:
        """By its path, or by its name beside the word "template"."""
        stem = r"[\s_-]+".join(map(re.escape, re.split(r"[\s_-]+", name[:-3].strip())))
        stem = re.sub(r"(?i)\[\\s_-\]\+template$", "", stem)
        quote, suffix = r"[\"'“”‘’`*]*", r"(?:[\s_-]template)?(?:\.md)?"
        forms = (
            rf"templates[/\\]{stem}{suffix}(?![\w-])",
            rf"(?<![\w-]){stem}(?:\.md)?{quote}[\s_-]+template\b",
            rf"\btemplate:?\s+(?:called\s+|named\s+)?{quote}{stem}{suffix}(?![\w-])",
        )
        return bool(re.search("|".join(forms), self.text, re.I))
