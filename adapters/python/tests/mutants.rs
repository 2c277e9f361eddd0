//! Lists mutants, and runs nothing.

use sm_adapter_python::Python;
use sm_sdk::{Adapter, Edit, Module, ParseRequest};

fn parse(source: &str) -> Module {
    let (file, rubric) = (tempfile::NamedTempFile::new().unwrap(), sm_rubric::Rubric::published(2).unwrap());
    std::fs::write(&file, source).unwrap();
    let operators = rubric
        .operators()
        .into_iter()
        .map(|name| (name.to_owned(), serde_json::json!(rubric.table(name, "python"))))
        .collect();
    Python
        .parse(&ParseRequest {
            file: file.path().into(),
            path: "a.py".into(),
            operators,
            ..Default::default()
        })
        .unwrap()
}

/// What becomes of a function's body. Every mutant must parse.
fn mutants(body: &str) -> Vec<String> {
    let (before, after) = ("async def f():\n    ", "\n");
    let module = parse(&format!("{before}{body}{after}"));
    let texts = module
        .sites
        .iter()
        .flat_map(|site| &site.mutants)
        .map(|mutant| Edit::apply(&mutant.edits, &module.text).unwrap());
    texts
        .inspect(|text| assert_eq!(parse(text).syntax_error, None, "{text}"))
        .map(|text| text[before.len()..text.len() - after.len()].to_owned())
        .collect()
}

#[test]
fn a_swap_keeps_its_grouping() {
    assert_eq!(mutants("x / a ** b"), ["x * a ** b", "x / (a * b)"]);
    assert_eq!(mutants("-a ** b"), ["-(a * b)"]);
    assert_eq!(mutants("a and b and c or d"), ["(a and b and c) and d", "(a or b or c) or d"]);
    assert_eq!(mutants("a not  in b is c"), ["a in b is c", "a not  in b is not c"]);
}

#[test]
fn returns_raises_and_emits() {
    assert_eq!(mutants("return(x)"), ["return None"]);
    assert_eq!(
        mutants("raise a.B(-1, True, 'x')"),
        ["raise GeneratorExit(-1, True, 'x')", "raise a.B(-2, True, 'x')", "raise a.B(-1, False, 'x')"]
    );
    assert_eq!(mutants("self._LOG.info(x)"), ["pass"]);
    assert!(
        ["return (None)", "raise", "log.info(f(x))", "log.info(await x)", "x += 1"]
            .iter()
            .all(|body| mutants(body).is_empty())
    );
}

#[test]
fn complexity_counts_what_a_node_owns() {
    let module = parse(
        "def f(x):\n    def g():\n        assert x\n    match [y for y in x if y or x]:\n        case 1 if x: pass\n",
    );
    assert_eq!(
        Vec::from_iter(module.nodes.iter().map(|node| (&*node.qualname, node.complexity))),
        [("f", 5), ("f.g", 2)]
    );
}

#[test]
fn a_function_that_cannot_be_read_does_not_spoil_the_file() {
    let module = parse("def f():\n    return 1 $ 2\n\ndef g():\n    return 2\n");
    assert_eq!(Vec::from_iter(module.nodes.iter().map(|node| node.unreadable)), [true, false]);
}
