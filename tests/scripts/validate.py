"""validate.py REPORT PACKAGE PATTERN: holds a report against the schema that a package ships."""

import json
import sys
from pathlib import Path

import jsonschema

report, package, pattern = sys.argv[1:]
schema = json.loads(sorted(Path(package).rglob(pattern))[0].read_text("utf-8-sig"))
jsonschema.validate(json.loads(Path(report).read_text()), schema)
