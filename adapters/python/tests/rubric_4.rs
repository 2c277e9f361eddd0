//! Lists the mutants that rubric 4 adds, and runs nothing.

#[allow(dead_code, reason = "each test program uses its own part of this")]
mod common;

use common::declared_mutants;

/// Each row has an operator, a file, and for each mutant what goes and what comes.
#[test]
fn each_operator_makes_just_these_mutants() {
    let table: &[(&str, &str, &[[&str; 2]])] = &[
        ("nudge-limit", "class A(M):\n    a = Field(min_length=8)\n", &[["8", "7"], ["8", "9"]]),
        ("nudge-limit", "class A(M):\n    title = Field(max_length=8)\n", &[["8", "7"], ["8", "9"]]),
        ("drop-entry", "class A(M):\n    indexes = [One(a), Two(b)]\n", &[]),
        ("loosen-pattern", "A = re.compile('^ab$')\n", &[["^", ""], ["$", ""]]),
        ("shift-lookup", "def f(q, t):\n    return q.filter(at__gte=t)\n", &[["gte", "gt"]]),
        ("drop-filter", "def f(q, u):\n    return q.filter(a=1, b=u)\n", &[["a=1,", ""], ["b=u", ""]]),
        ("drop-entry", "class A(V):\n    permission_classes = [One, Two]\n", &[["One,", ""], ["Two", ""]]),
        ("change-string", "def f(d):\n    return d.get('next'), 'some prose'\n", &[["next", "nextx"]]),
        ("drop-keyword", "@app.route('/', methods=['GET'])\ndef f():\n    pass\n", &[]),
        ("unwrap-call", "def f(a):\n    return map(str, a)\n", &[["map(str, a)", "a"]]),
        ("unwrap-call", "def f(a):\n    return load(User, a), select(User)\n", &[["load(User, a)", "a"]]),
        ("unwrap-call", "def f(a):\n    return jsonify(a)\n", &[]),
        (
            "change-result",
            "def f(a):\n    return id(a), 201, 'made', *a.b(), (hash(a), 1)\n",
            &[["id(a)", "None"], ["hash(a)", "None"]],
        ),
        ("change-result", "def f():\n    return {}, 204\n", &[["{}, 204", "None"]]),
        ("drop-entry", "@app.route('/', methods=['PUT'])\ndef f():\n    pass\n", &[]),
        ("swap-sibling", "def f(c):\n    db.session.commit()\n    c.commit()\n", &[["commit", "flush"]]),
        ("swap-sibling", "def f():\n    db = get_db()\n    db.commit()\n", &[]),
        ("swap-sibling", "def f(owner_id, team_id):\n    g(to=team_id)\n", &[["to=team_id", "to=owner_id"]]),
        ("swap-sibling", "def f(a: str, b: int, c: str):\n    g(c, b)\n", &[["g(c", "g(a"]]),
        ("swap-sibling", "def f(user_id):\n    user = g(user_id)\n    h(user.id)\n", &[]),
        ("swap-sibling", "def f(a, b):\n    if a.id != b.id:\n        return\n    h(a.id)\n", &[]),
        ("swap-sibling", "def get_id(a, b):\n    if a:\n        print(b.id + 1)\n    h(a.id)\n", &[]),
        ("swap-sibling", "def f(user, token):\n    g(User, token.next_token)\n", &[]),
        ("swap-sibling", "def f(user, owner_id):\n    if user.id == owner_id:\n        g(owner_id)\n", &[]),
        ("swap-sibling", "def f(due_date: date):\n    g(due_date)\n", &[]),
        ("swap-sibling", "def f(a, q):\n    return any(x for x in a), q.all()\n", &[["any", "all"]]),
        ("swap-sibling", "def f(n):\n    timedelta(days=n)\n", &[["days", "hours"], ["days", "weeks"]]),
        ("swap-sibling", "def f(n):\n    timedelta(days=n, hours=1)\n", &[["days", "weeks"]]),
        ("swap-sibling", "def f(n):\n    wait(days=n)\n", &[]),
        ("swap-sibling", "@needs(Can.EDIT)\ndef f(a):\n    a == Can.READ\n", &[["EDIT", "READ"]]),
        ("swap-sibling", "def f(a):\n    g(Can.EDIT, Can.READ, Can.make(), Can.Inner(), MyCan.OWN)\n", &[]),
        (
            "swap-sibling",
            "def f():\n    url_for('a.b')\n    url_for(\"a.b\")\n    g('c')  # url_for('d')\n",
            &[],
        ),
        (
            "swap-sibling",
            "def f():\n    url_for('a.b')\ndef g():\n    url_for('d', id=1), url_for('c')\n",
            &[["'a.b'", "'c'"], ["'c'", "'a.b'"]],
        ),
        (
            "swap-sibling",
            "def f(a):\n    a.status = 'new'\n    a.status = 'paid'\n    a.note = 'x'\n    a.note = 'y'\n",
            &[["'new'", "'paid'"], ["'paid'", "'new'"]],
        ),
        (
            "swap-sibling",
            "def f():\n    url_for(\"a\")\n    return f\"{url_for('b')}\", url_for('{')\n",
            &[["\"a\"", "\"b\""], ["'b'", "'a'"]],
        ),
        ("swap-sibling", "def f():\n    return A.query.get_or_404(1)\n", &[["get_or_404", "get"]]),
        (
            "swap-sibling",
            "def f():\n    return A.query.filter_by(a=1).first_or_404()\n",
            &[["first_or_404", "first"]],
        ),
        ("swap-sibling", "def f():\n    return db.first_or_404(A.query.a), db.get_or_404(A, 1)\n", &[]),
        ("swap-sibling", "def f():\n    redirect(f'/a')\n    redirect('/a')\n", &[]),
        ("swap-sibling", "def f():\n    g(status=b'a')\n    g(status='é')\n", &[]),
        (
            "nudge-value",
            "class A(M):\n    a = Column(primary_key=True, unique=False)\n",
            &[["False", "True"]],
        ),
        ("change-status", "def f():\n    abort(403)\n", &[["403", "400"]]),
        (
            "drop-keyword",
            "class A(M):\n    a = CharField(help_text='x', default=now)\n",
            &[["default=now", ""]],
        ),
    ];
    for (operator, source, changes) in table {
        let expected = Vec::from_iter(changes.iter().map(|[old, new]| source.replacen(old, new, 1)));
        assert_eq!(declared_mutants(source, operator), expected, "{operator}");
    }
}

#[test]
fn a_session_call_has_no_site_only_where_it_repeats_itself() {
    let has_site = |imports: &str, body: &str, call: &str| {
        let source = format!("{imports}async def f(p):\n    {}\n    {call}\n", body.replace("; ", "\n    "));
        declared_mutants(&source, "drop-effect").contains(&source.replace(call, "pass"))
    };
    for (body, call, is_needed) in [
        ("a = await db.get(A, 1)", "db.add(a)", false),
        ("a = db.execute(q).scalar_one()", "db.add(a)", false),
        ("a = A.query.get_or_404(1)", "db.session.add(a)", false),
        ("g()", "db.add(p)", true),
        ("a = cache.get(1)", "db.add(a)", true),
        ("a = other.scalar(q)", "db.add(a)", true),
        ("a = request.session.get('a')", "session.add(a)", true),
        ("a = db.get(A, 1); a, b = g()", "db.add(a)", true),
        ("a = db.get(A, 1); db.expunge(a)", "db.add(a)", true),
        ("with Session() as db:;     a = db.get(A, 1)", "db.add(a)", true),
        ("a = A.query.get(1); db.session.remove()", "db.session.add(a)", true),
        ("if not p.a:;     p.a = db.get(A, 1)", "db.add(p.a)", true),
        ("db.commit()", "db.refresh(p)", true),
    ] {
        assert_eq!(has_site("import sqlalchemy\n", body, call), is_needed, "{body}; {call}");
    }
    assert!(has_site("", "a = db.get(1)", "db.add(a)"));
}

#[test]
fn a_formatted_string_in_a_returned_tuple_is_a_result() {
    let mutants = declared_mutants("def f(a):\n    return f'{a}', 200\n", "change-result");
    assert!(matches!(&mutants[..], [one] if one.ends_with("((f'{a}')), 200\n")), "{mutants:?}");
}
