//! Lists the mutants that rubric 4 adds, and runs nothing.

#[allow(dead_code, reason = "each test program uses its own part of this")]
mod common;

use common::declared_mutants;

/// Each row has an operator, a file, and for each mutant what goes and what comes.
#[test]
fn each_operator_makes_just_these_mutants() {
    let table: &[(&str, &str, &[[&str; 2]])] = &[
        ("nudge-limit", "const a = z.string().min(5);", &[["5", "4"], ["5", "6"]]),
        ("nudge-limit", "const report = z.object({ title: z.string().min(5) });", &[["5", "4"], ["5", "6"]]),
        ("nudge-limit", "class A { @MinLength(5) description: string; }", &[["5", "4"], ["5", "6"]]),
        (
            "nudge-limit",
            "const a = z.object({ message: z.string().max(5).default('') });",
            &[["5", "4"], ["5", "6"]],
        ),
        (
            "nudge-limit",
            "const a = new Schema({ title: { type: String, maxlength: 5 } });",
            &[["5", "4"], ["5", "6"]],
        ),
        ("drop-link", "const a = z.string().email().describe('x');", &[[".email()", ""]]),
        ("loosen-pattern", "const a = /^ab$/;", &[["^", ""], ["$", ""]]),
        ("drop-entry", "router.get('/a', auth, show);", &[["auth,", ""]]),
        ("empty-dependencies", "function f(a) { useEffect(g, [a]); useMemo(g, [setA]); }", &[["[a]", "[]"]]),
        ("change-status", "function f(res) { res.status(401); res.status(200); }", &[["401", "400"]]),
        ("unwrap-call", "function f(a) { return toClass(Output, a); }", &[["toClass(Output, a)", "a"]]),
        (
            "drop-await",
            "async function f() { const a = await g(); if (!a) h(); const b = await g(); return b; }",
            &[["await", ""]],
        ),
        ("drop-keyword", "function f(a) { return g({ where: {}, take: a }); }", &[["take: a", ""]]),
        ("force-condition", "function F(a) { return <p className={a ? 'x' : 'y'} />; }", &[]),
        ("unwrap-call", "function f() { return guard(Page); }", &[["guard(Page)", "Page"]]),
        (
            "swap-sibling",
            "function f(ownerId, teamId) { g({ to: teamId }); }",
            &[["to: teamId", "to: ownerId"]],
        ),
        ("swap-sibling", "function f(name: string, pass: string) { g(pass); }", &[["g(pass", "g(name"]]),
        ("swap-sibling", "function f(userId) { const user = g(userId); h(user.id); }", &[]),
        ("swap-sibling", "function f(teamId: number, then: (id: string) => void) { g(teamId); }", &[]),
        (
            "swap-sibling",
            "function f(a) { return a.findOneOrFail(1) || a.getOrThrow(1); }",
            &[["findOneOrFail", "findOne"]],
        ),
        ("swap-sibling", "function f(a) { return a.some(g) && every(a); }", &[["some", "every"]]),
        (
            "swap-sibling",
            "function f(a) { return a === R.USER && <A roles={[R.ADMIN]} />; }",
            &[["ADMIN", "USER"]],
        ),
        (
            "swap-sibling",
            "function f() { setMode('on'); setMode('off'); }",
            &[["'on'", "'off'"], ["'off'", "'on'"]],
        ),
        ("swap-sibling", "function f(s) { s.setItem('a', x); s.setItem('b', x); g(React.A, React.B); }", &[]),
        ("drop-keyword", "function f(c, k) { c.invalidateQueries({ queryKey: k }); }", &[]),
        (
            "drop-keyword",
            "function f() { g({ params: { a, to: b } }); }",
            &[["params: { a, to: b }", ""], ["a,", ""], ["to: b", ""]],
        ),
        (
            "drop-keyword",
            "function f() { g({ data: { ...a, b } }); }",
            &[["data: { ...a, b }", ""], ["b", ""]],
        ),
        ("drop-keyword", "function f(a) { g({ data: { a } }); }", &[["data: { a }", ""]]),
        ("drop-keyword", "function f(a, b) { g({ tune: { a, b } }); }", &[["tune: { a, b }", ""]]),
        ("drop-keyword", "function f(a, b) { return { data: { a, b } }; }", &[]),
        ("change-result", "function f(a) { return useQuery(a); }", &[["useQuery(a)", "null"]]),
        ("drop-optional", "function f(a) { return a && a?.b; }", &[]),
    ];
    for (operator, source, changes) in table {
        let expected = Vec::from_iter(changes.iter().map(|[old, new]| source.replacen(old, new, 1)));
        assert_eq!(declared_mutants(source, operator), expected, "{operator}");
    }
}
