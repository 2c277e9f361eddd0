//! Lists nodes and mutants, and runs nothing.

use sm_adapter_rust::Rust;
use sm_sdk::{Adapter, Edit, Module, ParseRequest};

fn parse(version: u32, source: &str) -> Module {
    let (file, rubric) =
        (tempfile::NamedTempFile::new().unwrap(), sm_rubric::Rubric::published(version).unwrap());
    std::fs::write(&file, source).unwrap();
    let table = |name: &str| (name.to_owned(), serde_json::json!(rubric.table(name, "rust")));
    let operators = rubric.operators().into_iter().map(table).collect();
    Rust.parse(&ParseRequest {
        file: file.path().into(),
        path: "a.rs".into(),
        operators,
        ..Default::default()
    })
    .unwrap()
}

#[test]
fn tests_and_debug_are_no_nodes() {
    let source = "fn a() { fn b() {} }\nimpl<T> S<T> { fn c(&self) {} }\nmod m { pub fn d() {} }\ntrait T { fn e() {} fn none(); }\n\
        impl fmt::Debug for S { fn fmt() {} }\n#[cfg(test)]\nmod tests { fn f() {} }\n#[tokio::test]\nasync fn g() {}";
    let names = Vec::from_iter(parse(4, source).nodes.into_iter().map(|node| node.qualname));
    assert_eq!(names, ["a", "a.b", "S.c", "m.d", "T.e"]);
}

/// Each row has a rubric, an operator, a function after its name, and for each mutant what goes and what comes.
#[test]
fn each_operator_makes_just_these_mutants() {
    type Row<'a> = (u32, &'a str, &'a str, &'a [[&'a str; 2]]);
    let table: &[Row<'_>] = &[
        (
            4,
            "change-result",
            "-> Result<bool> { if a { return Err(e); } Ok(b && c) }",
            &[["b && c", "!(b && c)"]],
        ),
        (
            4,
            "change-result",
            "-> u8 { let g = || { return 1; }; match a { A => 2, _ => todo!() } }",
            &[["2", "2 + 1"]],
        ),
        (
            4,
            "drop-effect",
            "{ let mut n = 0; n = 1; s.n = 2; assert!(a); v.push(3) }",
            &[["s.n = 2;", ""], ["v.push(3)", "()"]],
        ),
        (4, "drop-effect", "{ #[cfg(unix)] g(); }", &[]),
        (4, "force-condition", "{ while a { g(); } }", &[["a {", "a && false {"]]),
        (4, "force-condition", "{ if a { warn!(\"x\"); } if cfg!(unix) { g(); } }", &[]),
        (
            4,
            "force-condition",
            "{ if let A = a && b { g(); } }",
            &[["& b", "& (b || true)"], ["& b", "& (b && false)"]],
        ),
        (4, "shift-boundary", "{ g(a < b); }", &[["<", "<="]]),
        (4, "unwrap-call", "{ g(a.trim().clone(), Some(b)); }", &[[".trim()", ""]]),
        (4, "nudge-value", "{ let a: [u8; 2] = [7; 2]; match t.0 { 3 => g(), _ => {} } }", &[["7", "8"]]),
        (4, "drop-jump", "{ loop { if a { break; } let A = b else { continue; }; } }", &[["break;", ""]]),
        (4, "change-string", "{ g(m.get(\"key\"), \"word\"); }", &[["key", "keyx"]]),
        (
            4,
            "drop-raise",
            "-> Result<()> { g()?; if a { return Err(e); } Ok(()) }",
            &[["g()?;", "let _ = g();"], ["return Err(e);", ""]],
        ),
        (4, "drop-raise", "-> fmt::Result { g()?; Ok(()) }", &[]),
        (4, "swap-error", "{ panic!(\"no\") }", &[["no", "another error"]]),
        (4, "raise-again", "{ g(a.unwrap_or(0)); }", &[["_or(0)", "()"]]),
        (4, "nudge-constant", "{ g(a.unwrap_or(0), 5); }", &[["0", "1"]]),
        (4, "empty-handler", "{ if let Err(e) = a { g(e); } }", &[["{ g(e); }", "{}"]]),
        (4, "drop-emit", "{ log::info!(\"a\"); other::info!(\"b\"); }", &[["log::info!(\"a\");", ""]]),
        (2, "swap-operator", "{ g(a && b || c); }", &[["||", "&&"], ["a && b", "(a || b)"]]),
    ];
    for &(version, operator, rest, changes) in table {
        let module = parse(version, &format!("fn f() {rest}"));
        let mutants =
            module.sites.iter().filter(|site| site.operator == operator).flat_map(|site| &site.mutants);
        let found = Vec::from_iter(mutants.map(|mutant| Edit::apply(&mutant.edits, &module.text).unwrap()));
        let expected = changes.iter().map(|[old, new]| format!("fn f() {}", rest.replacen(old, new, 1)));
        assert_eq!(found, Vec::from_iter(expected), "{operator}");
    }
}
