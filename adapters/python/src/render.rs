//! The neutral form in Python, which is the ground truth of `sm conformance`.

use sm_sdk::neutral::Dialect;
use sm_sdk::{RenderRequest, Rendered, Result, SourceFile};

use crate::pytest::doctor;

fn dialect() -> Dialect {
    Dialect {
        comment: "# A comment.",
        function: "def $0(a, b):\n    total = a\n    $body",
        assign: "total = $0",
        branch: "if $0:\n    $body",
        repeat: "for _ in range($0):\n    $body",
        while_loop: "while $0:\n    $body",
        give: "return $0",
        raise: "raise Failure($0)",
        recover: "try:\n    risky(a)\nexcept Failure:\n    total = $0",
        rethrow: "try:\n    risky(a)\nexcept Failure:\n    raise",
        emit: "logger.warning(\"$0\")",
        record: "record($0)",
        leave: "break",
        lookup: "total = get(\"five\")",
        count_matches: "total = matches(pattern=\"^x\")",
        refuse: "abort(403)",
        test: "def test_$0(caplog):\n    $body",
        runs: "$0",
        equals: "assert $0 == $1",
        quick: "start = time.perf_counter()\n$0\nassert time.perf_counter() - start < 60",
        fails: "with pytest.raises(Failure):\n    $0",
        fails_with: "with pytest.raises(Failure) as caught:\n    $0\nassert caught.value.code == $1",
        logs: "$0\nassert \"$1\" in caplog.messages",
        prompt: "start = time.perf_counter()\n$0\nassert time.perf_counter() - start < 0.5",
        fails_somehow: "with pytest.raises(Exception):\n    $0",
        records: "recorded.clear()\n$0\nassert recorded[-1:] == [$1]",
        ..Default::default()
    }
}

pub fn project(request: &RenderRequest) -> Result<Rendered> {
    let mut rendered = Rendered {
        project: doctor::with_runner(&request.project)?,
        support: vec![
            SourceFile::new("support.py", include_str!("../worker/conformance_support.py")),
            SourceFile::new("pytest.ini", ""),
        ],
        ..Default::default()
    };
    for program in &request.programs {
        let (name, function, tests) =
            (&program.name, dialect().function(program, request.spread)?, dialect().tests(program)?);
        let imports = format!(
            "import time\n\nimport pytest\nfrom support import Failure, recorded\nfrom {name}_code import {name}\n"
        );
        rendered.modules.push(SourceFile::new(
            format!("{name}_code.py"),
            format!("from support import Failure, abort, capped, get, logger, matches, record, risky\n\n{function}"),
        ));
        rendered.tests.push(SourceFile::new(format!("test_{name}.py"), imports + &tests));
    }
    Ok(rendered)
}
