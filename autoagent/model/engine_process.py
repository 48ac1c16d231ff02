"""The embedded engine's own process. It reads its job from standard input, and ends when that closes."""

import json
import os
import sys


def main() -> None:
    import xllamacpp

    job = json.loads(sys.stdin.readline())
    params = xllamacpp.CommonParams()
    params.model.path = job["path"]
    params.n_ctx = job["window"]
    params.n_parallel = 1
    params.cache_ram_mib = 1024
    params.hostnames = ["127.0.0.1"]
    params.api_keys = [job["key"]]
    params.ui = False
    params.warmup = False
    params.fit_params = len(xllamacpp.get_device_info()) > 1  # a slow trial load, of use only with a GPU
    params.slot_save_path = job["cache"]
    # Replies mostly repeat their prompt, so three tokens are guessed from it and checked in one pass.
    params.speculative.types = [xllamacpp.common_speculative_type.COMMON_SPECULATIVE_TYPE_NGRAM_SIMPLE]
    params.speculative.ngram_simple.size_n = 2
    params.speculative.ngram_simple.size_m = 3
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = job["threads"]
    server = xllamacpp.Server(params)
    print(server.listening_address, flush=True)
    sys.stdin.read()
    os._exit(0)


if __name__ == "__main__":
    main()
