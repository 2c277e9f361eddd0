//! The neutral form in Rust, for `sm conformance`. A failure is an `Err`.

use sm_sdk::neutral::Dialect;
use sm_sdk::{Project, RenderRequest, Rendered, Result, SourceFile};

fn dialect() -> Dialect {
    Dialect {
        operators: &[("and", "&&"), ("or", "||")],
        comment: "// A comment.",
        function: "pub fn $0(a: f64, b: f64) -> Result<f64, Failure> {\n    let mut total = a;\n    $body\n}",
        assign: "total = $0;",
        branch: "if $0 {\n    $body\n}",
        repeat: "for _ in times($0) {\n    $body\n}",
        while_loop: "while $0 {\n    $body\n}",
        give: "return Ok($0);",
        raise: "return Err(Failure::Code($0));",
        emit: "info!(\"$0\");",
        record: "record($0);",
        leave: "break;",
        lookup: "total = get(\"five\");",
        test: "#[test]\nfn test_$0() {\n    $body\n}",
        runs: "$0.unwrap();",
        equals: "assert_eq!($0.unwrap(), $1);",
        quick: "let start = Instant::now();\n$0.unwrap();\nassert!(start.elapsed().as_secs_f64() < 60);",
        fails: "assert!(matches!($0, Err(Failure::Code(_))));",
        fails_with: "assert_eq!($0, Err(Failure::Code($1)));",
        logs: "LOGGED.take();\n$0.unwrap();\nassert!(LOGGED.take().contains(\"$1\"));",
        prompt: "let start = Instant::now();\n$0.unwrap();\nassert!(start.elapsed().as_secs_f64() < 0.5);",
        fails_somehow: "assert!($0.is_err());",
        records: "RECORDED.take();\n$0.unwrap();\nassert_eq!(RECORDED.take().pop(), Some($1));",
        ..Default::default()
    }
}

/// Every number is a float, and Rust wants that spelled out.
fn with_floats(text: &str) -> String {
    let is_part = |letter: char| letter.is_alphanumeric() || "._-".contains(letter);
    let spell = |piece: &str| {
        let (word, end) = piece.split_at(piece.trim_end_matches(|letter| !is_part(letter)).len());
        if word.parse::<u8>().is_ok() { format!("{word}.0{end}") } else { piece.to_owned() }
    };
    text.split_inclusive(|letter| !is_part(letter)).map(spell).collect()
}

pub fn project(request: &RenderRequest) -> Result<Rendered> {
    let mut rendered =
        Rendered { project: Project { copy_of: None, ..request.project.clone() }, ..Default::default() };
    let mut top = format!("{}\n#[cfg(test)]\nmod tests;\n", include_str!("../embedded/conformance.rs"));
    let mut tests = "use crate::*;\nuse std::time::Instant;\n".to_owned();
    for program in &request.programs {
        let (name, function) = (&program.name, with_floats(&dialect().function(program, request.spread)?));
        rendered
            .modules
            .push(SourceFile::new(format!("src/{name}.rs"), format!("use crate::*;\n\n{function}")));
        top += &format!("mod {name};\npub use {name}::{name};\n");
        tests += &with_floats(&dialect().tests(program)?);
    }
    let manifest =
        "[package]\nname = \"programs\"\nedition = \"2021\"\n\n[lib]\ndoctest = false\n\n[workspace]\n";
    rendered.tests.push(SourceFile::new("src/tests.rs", tests));
    rendered.support.extend([SourceFile::new("src/lib.rs", top), SourceFile::new("Cargo.toml", manifest)]);
    Ok(rendered)
}
