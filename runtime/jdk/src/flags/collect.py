#!/usr/bin/env python3
"""Writes hotspot.txt, by asking each JDK which -XX: flags it takes.

usage: collect.py COMMAND... > hotspot.txt

Each command ends with the path of a JDK's bin/java, as in 'qemu-aarch64 -L ROOT JDK/bin/java'. Give the oldest first:
where releases disagree about a flag, the last one that has it decides.
"""

import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

UNLOCK = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+UnlockExperimentalVMOptions"]


def run(java: list[str], options: list[str]) -> str:
    with tempfile.NamedTemporaryFile("w") as file:
        file.write("\n".join(UNLOCK + options))
        file.flush()
        result = subprocess.run([*java, f"@{file.name}", "-version"], capture_output=True, text=True, check=False)
    return result.stdout + result.stderr


def listed_flags(java: list[str]) -> dict[str, str]:
    rows = re.findall(r"^ *(\S+) (\w+) += .*\{([^}]*)\} \{[^}]*\}$", run(java, ["-XX:+PrintFlagsFinal"]), re.MULTILINE)
    return {name: f"{type_name} {kind}" for type_name, name, kind in rows}


def unlisted_flags(java: list[str], listed: dict[str, str]) -> dict[str, str]:
    """No listing has obsolete flags and aliases. So this offers the VM each word of its library, and reads warnings."""
    library = (Path(java[-1]).parent.parent / "lib/server/libjvm.so").read_bytes()
    words = [word.decode() for word in re.findall(rb"(?<=\0)[A-Z]\w{3,60}(?=\0)", library)]
    # The linker stores a string that ends another one only once.
    names = {word[start:] for word in words for start in range(len(word)) if word[start].isupper()}
    options = {name: f"-XX:{name}=1" for name in names - listed.keys() - {"Flags", "VMOptionsFile"}}
    while True:
        output = run(java, ["-XX:+IgnoreUnrecognizedVMOptions", *options.values()])
        switch = re.search(r"Missing \+/- setting for VM option '(\w+)=1'", output)
        if not switch:
            break
        options[switch[1]] = f"-XX:+{switch[1]}"
    obsolete = {name: "obsolete" for name in re.findall(r"Ignoring option (\w+); support was removed", output)}
    aliases = re.findall(r"Option (\w+) was deprecated .* Use option (\w+) instead", output)
    return obsolete | {name: f"alias {other}" for name, other in aliases}


def main() -> None:
    entries: dict[str, str] = {}
    lax: set[str] = set()
    for java in map(shlex.split, sys.argv[1:]):
        flags = listed_flags(java)
        if not flags:
            sys.exit(f"{shlex.join(java)} lists no flags")
        unlisted = unlisted_flags(java, flags)
        lax |= {name for name, entry in unlisted.items() if entry == "obsolete"}
        lax |= {
            name for name in flags.keys() & entries.keys() if ("bool " in flags[name]) != ("bool " in entries[name])
        }
        entries |= flags | {name: entry for name, entry in unlisted.items() if entry != "obsolete"}
    print("# Written by collect.py. See table.rs.")
    for name in sorted(entries.keys() | lax):
        print(name, *filter(None, ["lax" if name in lax else "", entries.get(name)]))


if __name__ == "__main__":
    main()
