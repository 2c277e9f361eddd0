"""`python -m shadow_mirror.mcp_server` becomes the `sm mcp` that was installed with this package."""

import os
import shutil
import sys
import sysconfig


def main() -> None:
    schemes = (sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user"))
    folders = [*(sysconfig.get_path("scripts", scheme) for scheme in schemes), *os.get_exec_path()]
    program = shutil.which("sm", path=os.pathsep.join(folders))
    if program is None:
        sys.exit("error: the `sm` program is missing\nhint: install the shadow-mirror package again")
    os.execv(program, [program, "mcp", *sys.argv[1:]])


if __name__ == "__main__":
    main()
