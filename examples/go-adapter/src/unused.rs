//! Go refuses a variable or an import that is not used. So the code that a mutant takes out stays beside it,
//! where it cannot run.

use sm_sdk::Edit;
use sm_sdk::syntax::{Tree, ancestors, span};

pub fn keep_names_in_use(tree: &Tree, text: &str, edits: &[Edit]) -> Option<Vec<Edit>> {
    let [edit] = edits else { return None };
    let edited = tree.root_node().named_descendant_for_byte_range(edit.span.start, edit.span.end)?;
    let edited =
        std::iter::once(edited).chain(ancestors(edited).take_while(|outer| span(*outer) == edit.span));
    let edited = edited
        .filter(|inner| inner.kind() != "statement_list")
        .last()
        .filter(|inner| span(*inner) == edit.span)?;
    if edited.kind() == "block" {
        return Some(vec![Edit::replace(
            edit.span,
            format!("{{ if false {}; {} }}", &text[edit.span.range()], edit.text),
        )]);
    }
    let statement = std::iter::once(edited)
        .chain(ancestors(edited))
        .find(|outer| outer.kind().ends_with("_statement"))?;
    let is_whole = statement == edited && statement.kind() != "break_statement";
    (is_whole || matches!(statement.kind(), "return_statement" | "expression_statement")).then(|| {
        vec![
            Edit::insert(
                statement.start_byte(),
                format!("if false {{ {} }}; ", &text[statement.byte_range()]),
            ),
            edit.clone(),
        ]
    })
}
