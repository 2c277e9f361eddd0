use sm_adapter_ecmascript::Ecmascript;
use sm_sdk::{Adapter, Edit, Module, ParseRequest};

pub fn parse_under(version: u32, source: &str) -> Module {
    let (file, rubric) =
        (tempfile::NamedTempFile::new().unwrap(), sm_rubric::Rubric::published(version).unwrap());
    std::fs::write(&file, source).unwrap();
    let table = |name: &str| (name.to_owned(), serde_json::json!(rubric.table(name, "ecmascript")));
    let operators = rubric.operators().into_iter().map(table).collect();
    Ecmascript
        .parse(&ParseRequest {
            file: file.path().into(),
            path: "a.ts".into(),
            operators,
            ..Default::default()
        })
        .unwrap()
}

/// What the operators that `is_wanted` make of a function's body. Every mutant must parse.
pub fn mutants_of(version: u32, body: &str, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
    let (before, after) = ("function f() { ", " }");
    let module = parse_under(version, &format!("{before}{body}{after}"));
    let mut bodies = Vec::new();
    for site in &module.sites {
        for mutant in &site.mutants {
            let text = Edit::apply(&mutant.edits, &module.text).unwrap();
            assert_eq!(parse_under(version, &text).syntax_error, None, "{text}");
            bodies.extend(
                is_wanted(&site.operator).then(|| text[before.len()..text.len() - after.len()].to_owned()),
            );
        }
    }
    bodies
}
