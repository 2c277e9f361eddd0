//! Tidies the tracebacks that pytest prints.

/// `text` without the worker's frames. A frame is a line that names its file, and the indented lines after that.
pub fn without_own_frames(text: &str) -> String {
    let mut is_own = false;
    let is_kept = |line: &&str| {
        if !line.starts_with(' ') {
            is_own = line.contains("/sm_worker/") && line.contains(": in ");
        }
        !is_own
    };
    Vec::from_iter(text.trim_end().lines().filter(is_kept)).join("\n")
}

#[test]
fn only_the_workers_frames_go() {
    let [test, own, error] = [
        "test_a.py:1: in <module>\n    import a",
        "/t/sm_worker/a.py:9: in find\n    go()\n    ^^",
        "E   SyntaxError",
    ];
    assert_eq!(without_own_frames(&[test, own, own, error].join("\n")), [test, error].join("\n"));
}
