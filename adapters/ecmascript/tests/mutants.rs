//! Lists mutants, and runs nothing.

use sm_adapter_ecmascript::Ecmascript;
use sm_sdk::{Adapter, Edit, Module, ParseRequest};

fn parse(source: &str) -> Module {
    let (file, rubric) = (tempfile::NamedTempFile::new().unwrap(), sm_rubric::Rubric::published(2).unwrap());
    std::fs::write(&file, source).unwrap();
    let operators = rubric
        .operators()
        .into_iter()
        .map(|name| (name.to_owned(), serde_json::json!(rubric.table(name, "ecmascript"))))
        .collect();
    Ecmascript
        .parse(&ParseRequest {
            file: file.path().into(),
            path: "a.ts".into(),
            operators,
            ..Default::default()
        })
        .unwrap()
}

/// What becomes of a function's body. Every mutant must parse.
fn mutants(body: &str) -> Vec<String> {
    let (before, after) = ("function f() { ", " }");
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
fn a_swap_keeps_its_grouping_and_its_statement() {
    assert_eq!(mutants("y = x / a ** b"), ["y = x * a ** b", "y = x / (a * b)"]);
    assert_eq!(mutants("y = a+-b"), ["y = a - -b"]);
    assert_eq!(mutants("y\na && b || c"), ["y\n;(a && b) && c", "y\n;(a || b) || c"]);
}

#[test]
fn returns_throws_and_emits() {
    assert_eq!(mutants("throw new E(1)"), ["throw { message: (new E(1)).message }", "throw new E(2)"]);
    assert_eq!(mutants("try {} catch (e) { throw e }"), ["try {} catch (e) {}"]);
    assert_eq!(mutants("if (a) console.trace(a); else b"), ["if (a) ; else b"]);
    assert!(
        ["return undefined", "a.map((x) => x)", "let y: -1 = import('a' + b)", "log.info(g())"]
            .iter()
            .all(|body| mutants(body).is_empty())
    );
}

#[test]
fn bound_functions_are_nodes_and_callbacks_are_not() {
    let module = parse(
        "const A = memo(React.forwardRef(() => 1)), xs = ys.map(() => 1); class B { c = () => 1; get d() {} } exports.e = function () {}; export default { f() {} };",
    );
    assert_eq!(
        Vec::from_iter(module.nodes.iter().map(|node| &*node.qualname)),
        ["A", "B.c", "B.d", "e", "f"]
    );
}
