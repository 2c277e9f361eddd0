//! Rewrites what is valid and too new for the grammar, keeping the offset of every byte.
//!
//! The grammar lags most in types and in JSX text, and neither holds a function or a site. oxc, a full parser,
//! says where they lie, and each becomes the plainest thing of its kind. Every statement and every expression
//! must still start where it did, since mutants are cut from the real text by those offsets.

use oxc_allocator::Allocator;
use oxc_ast::AstKind;
use oxc_ast::ast::{Declaration, ExportDefaultDeclarationKind, TSType, VariableDeclarationKind};
use oxc_ast_visit::Visit;
use oxc_parser::{ParseOptions, Parser};
use oxc_span::{GetSpan, SourceType, Span};
use sm_sdk::syntax::MAX_DEPTH;

/// oxc recurses as deep as the code is nested.
const STACK_BYTES: usize = 256 << 20;

/// `None` if oxc cannot read `text` either.
pub fn simplified(text: &str, language: &str) -> Option<String> {
    let source_type = match language {
        "typescript" => SourceType::ts(),
        "tsx" => SourceType::tsx(),
        _ => SourceType::jsx().with_unambiguous(true),
    };
    let mask = move || {
        let allocator = Allocator::default();
        let options = ParseOptions { allow_return_outside_function: true, ..ParseOptions::default() };
        let parsed = Parser::new(&allocator, text, source_type).with_options(options).parse();
        let mut masker = Masker { text, bytes: text.into(), masked_until: 0 };
        masker.visit_program(&parsed.program);
        String::from_utf8(masker.bytes).ok().filter(|_| !parsed.panicked)
    };
    if deepest_brackets(text) > MAX_DEPTH {
        return None;
    }
    std::thread::scope(|threads| {
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(threads, mask).ok()?.join().ok()?
    })
}

fn deepest_brackets(text: &str) -> u32 {
    let depths = text.bytes().scan(0u32, |depth, byte| {
        match byte {
            b'(' | b'[' | b'{' => *depth += 1,
            b')' | b']' | b'}' => *depth = depth.saturating_sub(1),
            _ => {}
        }
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}

struct Masker<'t> {
    text: &'t str,
    bytes: Vec<u8>,
    /// The end of the last mask. What lies inside a mask needs none of its own.
    masked_until: u32,
}

impl Masker<'_> {
    /// Makes `span` begin with `start`, and fills the rest of it with `filler`.
    fn overwrite(&mut self, span: Span, start: &str, filler: u8) {
        if span.start < self.masked_until || (span.size() as usize) < start.len() {
            return;
        }
        let bytes = &mut self.bytes[span.start as usize..span.end as usize];
        bytes.fill(filler);
        bytes[..start.len()].copy_from_slice(start.as_bytes());
        self.masked_until = span.end;
    }

    fn make_name(&mut self, span: Span) {
        self.overwrite(span, "", b'_');
    }

    /// For a statement or a class member that declares only a type.
    fn make_empty(&mut self, span: Span) {
        self.overwrite(span, ";", b' ');
    }

    fn make_inside_a_name(&mut self, span: Span) {
        self.make_name(Span::new(span.start + 1, span.end - 1));
    }

    /// Replaces the first `word` in `span`.
    fn respell(&mut self, span: Span, word: &str, replacement: &str) {
        if let Some(offset) =
            span.source_text(self.text).find(word).filter(|_| span.start >= self.masked_until)
        {
            let bytes = &mut self.bytes[span.start as usize + offset..][..word.len()];
            bytes.copy_from_slice(format!("{replacement:width$}", width = word.len()).as_bytes());
        }
    }
}

impl<'a> Visit<'a> for Masker<'_> {
    fn visit_ts_type(&mut self, it: &TSType<'a>) {
        self.make_name(it.span());
    }

    fn enter_node(&mut self, kind: AstKind<'a>) {
        let span = kind.span();
        match kind {
            // Without the comma, the grammar may take this for a cast of the arrow function that follows.
            AstKind::TSTypeParameterDeclaration(_) => {
                self.overwrite(Span::new(span.start + 1, span.end - 1), "_,", b' ');
            }
            AstKind::TSTypeParameterInstantiation(_) if self.text[span.end as usize..].starts_with('`') => {
                self.overwrite(span, "", b' ');
            }
            AstKind::TSInterfaceDeclaration(_)
            | AstKind::TSTypeAliasDeclaration(_)
            | AstKind::TSIndexSignature(_)
            | AstKind::TSImportEqualsDeclaration(_)
            | AstKind::TSNamespaceExportDeclaration(_)
            | AstKind::TSGlobalDeclaration(_)
            | AstKind::TSExternalModuleDeclaration(_)
            | AstKind::ExportNamedDeclaration(_)
            | AstKind::ExportFromDeclaration(_)
            | AstKind::ExportAllDeclaration(_) => self.make_empty(span),
            AstKind::TSNamespaceDeclaration(namespace) if namespace.declare => self.make_empty(span),
            AstKind::Function(function) if function.body.is_none() => self.make_empty(span),
            AstKind::MethodDefinition(method) if method.value.body.is_none() => self.make_empty(span),
            AstKind::PropertyDefinition(field) if field.value.is_none() && field.decorators.is_empty() => {
                self.make_empty(span);
            }
            AstKind::AccessorProperty(field) => {
                let start = field.decorators.last().map_or(span.start, |decorator| decorator.span.end);
                self.respell(Span::new(start, field.key.span().start), "accessor", "");
            }
            AstKind::ImportDeclaration(import) if import.phase.is_some() || import.with_clause.is_some() => {
                self.make_empty(span);
            }
            AstKind::ExportDeclaration(export) => match &export.declaration {
                Declaration::TSInterfaceDeclaration(_) | Declaration::TSTypeAliasDeclaration(_) => {
                    self.make_empty(span)
                }
                Declaration::FunctionDeclaration(function) if function.body.is_none() => {
                    self.make_empty(span)
                }
                declaration if declaration.declare() => self.make_empty(span),
                // The grammar knows decorators only before `export`, so that becomes one of them.
                Declaration::ClassDeclaration(class) if !class.decorators.is_empty() => {
                    self.respell(span, "export", "@_");
                }
                _ => {}
            },
            AstKind::ExportDefaultDeclaration(export) => match &export.declaration {
                ExportDefaultDeclarationKind::TSInterfaceDeclaration(_) => self.make_empty(span),
                ExportDefaultDeclarationKind::FunctionDeclaration(function) if function.body.is_none() => {
                    self.make_empty(span);
                }
                ExportDefaultDeclarationKind::ClassDeclaration(class)
                    if class.id.is_some() && !class.decorators.is_empty() =>
                {
                    self.respell(span, "export", "@_");
                    self.respell(span, "default", "");
                }
                _ => {}
            },
            AstKind::VariableDeclaration(declaration) => match declaration.kind {
                VariableDeclarationKind::Using => self.respell(span, "using", "const"),
                VariableDeclarationKind::AwaitUsing => {
                    self.respell(span, "await", "const");
                    self.respell(span, "using", "");
                }
                _ => {}
            },
            AstKind::JSXText(_) | AstKind::RegExpLiteral(_) => self.make_name(span),
            AstKind::JSXAttribute(attribute) => {
                let text = attribute.value.as_ref().and_then(|value| value.as_string_literal());
                text.into_iter().for_each(|text| self.make_inside_a_name(text.span));
            }
            // The grammar takes some names for keywords wherever they stand.
            AstKind::IdentifierReference(_) | AstKind::BindingIdentifier(_)
                if matches!(
                    span.source_text(self.text),
                    "using" | "accessor" | "abstract" | "satisfies" | "unique"
                ) =>
            {
                self.make_name(span);
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::syntax::{nodes, parse_tree};

    /// The names of the nodes of `source`, with a function after it. The whole must be read without an error.
    #[track_caller]
    fn names(path: &str, source: &str) -> String {
        let text = format!("{source}\nexport const last = (n) => n * 2;\n");
        let module =
            nodes::read(parse_tree(path, &text).unwrap().root_node(), &text, &Default::default(), |_| {
                Vec::new()
            });
        let masked = super::simplified(&text, crate::syntax::language_of(path, &text));
        assert_eq!(module.syntax_error, None, "{source}\nwas masked as\n{}", masked.unwrap_or_default());
        Vec::from_iter(module.nodes.iter().map(|node| &*node.qualname)).join(" ")
    }

    #[test]
    fn valid_typescript_that_the_grammar_lacks_is_read() {
        let sources = [
            ("interface P { box: import('./t').Box<string> }", "last"),
            ("type P = {\n  (): number\n  <U>(f: U): U\n}", "last"),
            ("export type * from './t';", "last"),
            ("export @tag class A { m() {} }", "A.m last"),
            ("export default @tag class A { m() {} }", "A.m last"),
            ("async function f() { for (using x of y) {} for (await using x of y) {} }", "f last"),
            ("class A<in out T> { static accessor b = () => 1; m(): void; m() {} }", "A.b A.m last"),
            (
                "function f(a: import('é').T<1>): a is import('t').U<2> { return g<import('t').V<3>>(a) }",
                "f last",
            ),
            ("const f = async <const T,>(x: T) => x as import('t').U<T>", "f last"),
            ("export interface A { b: import('t').U<1> }\nexport declare const c: 1;", "last"),
            ("const f = () => sql<import('t').U<1>>`a`", "f last"),
            ("import defer * as later from './t';", "last"),
            ("declare module 'x' { export default function f(): import('t').U<1> }", "last"),
        ];
        for (source, expected) in sources {
            assert_eq!(names("a.ts", source), expected);
        }
    }

    #[test]
    fn a_bare_ampersand_is_read_in_jsx() {
        for path in ["a.tsx", "a.jsx"] {
            assert_eq!(
                names(path, "function A() { return <a href='?a=1&b=2' c=''>é & b {1}</a> }"),
                "A last"
            );
        }
        assert_eq!(names("a.tsx", "const A = <T,>(a: T) => <p>&</p>"), "A last");
    }

    #[test]
    fn what_is_not_valid_stays_an_error() {
        assert!(parse_tree("a.ts", "function f( { return 1 + }").unwrap().root_node().has_error());
    }
}
