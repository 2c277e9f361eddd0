//! The neutral form in Go, for `sm conformance`. A failure is a returned error.

use sm_sdk::neutral::Dialect;
use sm_sdk::{Project, RenderRequest, Rendered, Result, SourceFile};

fn dialect() -> Dialect {
    Dialect {
        operators: &[("and", "&&"), ("or", "||")],
        comment: "// A comment.",
        function: "func $0(a, b float64) (float64, error) {\n\ttotal := a\n\t$body\n}",
        assign: "total = $0",
        branch: "if $0 {\n\t$body\n}",
        repeat: "for range [$0]int{} {\n\t$body\n}",
        while_loop: "for $0 {\n\t$body\n}",
        give: "return $0, nil",
        raise: "return 0, Failure{$0}",
        recover: "if err := risky(a); err != nil {\n\ttotal = $0\n}",
        emit: "logger.Print(\"$0\")",
        record: "record($0)",
        leave: "break",
        test: "func Test_$0(t *testing.T) {\n\t$body\n}",
        runs: "must($0)",
        equals: "require(t, must($0) == $1)",
        quick: "start := time.Now()\nmust($0)\nrequire(t, time.Since(start) < time.Minute)",
        fails: "failureOf($0)",
        fails_with: "require(t, failureOf($0).Code == $1)",
        logs: "output.Reset()\nmust($0)\nrequire(t, strings.Contains(output.String(), \"$1\"))",
        prompt: "start := time.Now()\nmust($0)\nrequire(t, time.Since(start) < time.Second/2)",
        fails_somehow: "_, err := $0\nrequire(t, err != nil)",
        records: "recorded = nil\nmust($0)\nrequire(t, recorded[len(recorded)-1] == $1)",
        ..Default::default()
    }
}

/// Linking costs more than compiling, so the programs are one package.
pub fn project(request: &RenderRequest) -> Result<Rendered> {
    let mut rendered =
        Rendered { project: Project { copy_of: None, ..request.project.clone() }, ..Default::default() };
    let mut tests = include_str!("conformance_test.go").to_owned();
    for program in &request.programs {
        let function = dialect().function(program, request.spread)?;
        rendered
            .modules
            .push(SourceFile::new(format!("{}.go", program.name), format!("package programs\n\n{function}")));
        tests += &dialect().tests(program)?;
    }
    rendered.tests.push(SourceFile::new("programs_test.go", tests));
    rendered.support.push(SourceFile::new("support.go", include_str!("conformance.go")));
    rendered.support.push(SourceFile::new("go.mod", "module programs\n\ngo 1.18\n"));
    Ok(rendered)
}
