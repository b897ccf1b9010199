"""Print, as JSON, what an interpreter has installed. This is a script, and imports no runtime.

Its argument is JSON too: the names of the packages, and the files that stand for some of them.
"""

import ctypes
import importlib.metadata
import importlib.util
import json
import os
import platform
import sys
import sysconfig


def main() -> None:
    packages, bundled = json.loads(sys.argv[1])
    versions = {"python": platform.python_version()}
    for name in packages:
        if importlib.util.find_spec(name):
            try:
                versions[name] = importlib.metadata.version(name)
            except importlib.metadata.PackageNotFoundError:
                versions[name] = "unknown"
    for name, (owner, file) in bundled.items():
        package = importlib.util.find_spec(owner)
        for folder in (package and package.submodule_search_locations) or ():
            if os.access(f"{folder}/{file}", os.R_OK):
                versions[name] = "bundled"
    # A runtime may link to libpython, which a statically linked interpreter has not loaded.
    library = "libpython{}.{}.so.1.0".format(*sys.version_info)
    folders = []
    try:
        ctypes.CDLL(library)
    except OSError:
        folders = [sysconfig.get_config_var("LIBDIR"), sys.base_prefix + "/lib"]
    found = [folder for folder in folders if folder and os.access(f"{folder}/{library}", os.R_OK)]
    print(json.dumps({"versions": versions, "library_folder": found[0] if found else None}))


if __name__ == "__main__":
    main()
