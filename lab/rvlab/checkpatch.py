# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
"""How checkpatch.pl is run, on files and on patches."""

OPTIONS = ("--strict", "--terse", "--no-summary", "--show-types")
# What checkpatch asks for and a directory cannot give.
_EXCEPTIONS = {
    # Existing clients read the ring through volatile fields.
    "include/uapi/": "VOLATILE",
    # Level Zero's names and types.
    "lab/gpu/": "CAMELCASE,PREFER_KERNEL_TYPES",
    # User space lacks BIT() and __packed, and has PRIu64, sig_atomic_t and tables made by macros.
    "tools/": "BIT_MACRO,PREFER_DEFINED_ATTRIBUTE_MACRO,CAMELCASE,VOLATILE,COMPLEX_MACRO,"
    "MACRO_ARG_REUSE",
}


def exceptions(files: list[str]) -> list[str]:
    """Returns the options that excuse these files."""
    excused = (path for path in _EXCEPTIONS if any(file.startswith(path) for file in files))
    return [f"--ignore={_EXCEPTIONS[path]}" for path in excused]
