"""Optional command packs, written on the public API."""
