//! Rewrites what is valid Python and too new for the grammar, keeping the offset of every byte.
//!
//! Lines may move, so take line numbers from the real text, and never from the tree.

/// Forms of `text` that mean the same for the map, and that the grammar may be able to read.
/// The second can go wrong, as it does not follow quotes that are nested in an f-string.
pub fn simpler_forms(text: &str) -> [String; 2] {
    let masked = mask_type_parameters(text);
    let joined = join_dedented_lines(&masked);
    [masked, joined]
}

/// Inside brackets Python ignores indentation, and the grammar ends the block at a line that has too little.
/// So such a line is joined to the one before, whose comment goes.
fn join_dedented_lines(text: &str) -> String {
    let (bytes, mut masked) = (text.as_bytes(), text.as_bytes().to_vec());
    let width =
        |byte: &u8| [(b' ', 1), (b'\t', 8)].iter().find(|(blank, _)| blank == byte).map(|(_, width)| width);
    let indent_at = |start: usize| bytes[start..].iter().map_while(width).sum::<usize>();
    let (mut at, mut depth, mut statement_indent, mut comment) = (0, 0usize, indent_at(0), None);
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'\n' if depth == 0 => statement_indent = indent_at(at + 1),
            b'\n' if indent_at(at + 1) < statement_indent => masked[comment.unwrap_or(at)..=at].fill(b' '),
            _ if comment.is_some() => {}
            b'#' => comment = Some(at),
            b'\\' => at += if bytes[at..].starts_with(b"\\\r\n") { 2 } else { 1 },
            b'"' | b'\'' => at += string_length(&bytes[at..]) - 1,
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        comment = comment.filter(|_| byte != b'\n');
        at += 1;
    }
    String::from_utf8(masked).unwrap_or_else(|_| text.to_owned())
}

/// The length of the string at the start of `bytes`, with its quotes.
fn string_length(bytes: &[u8]) -> usize {
    let quotes = &bytes[..if bytes.starts_with(&[bytes[0]; 3]) { 3 } else { 1 }];
    let mut at = quotes.len();
    while at < bytes.len() && !bytes[at..].starts_with(quotes) {
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    at + quotes.len()
}

/// Makes each list of type parameters one plain name: `def f[T = int]` becomes `def f[_      ]`.
///
/// Such a list holds no site, so nothing is lost. Nor does a string or a comment, so it does no harm if
/// this takes part of one for code.
fn mask_type_parameters(text: &str) -> String {
    let mut masked = text.to_owned();
    let mut line_start = 0;
    for line in text.split_inclusive('\n') {
        if let Some(opening) = type_parameters_in(line).map(|offset| line_start + offset)
            && let Some(length) = bracketed_length(&text[opening + 1..])
        {
            let inside = opening + 1..opening + 1 + length;
            masked.replace_range(inside.clone(), &one_name(&text[inside]));
        }
        line_start += line.len();
    }
    masked
}

/// The offset of the `[` after `def name`, `class name` or `type name`, at the start of `line`.
fn type_parameters_in(line: &str) -> Option<usize> {
    let opening = line.find('[')?;
    let words: Vec<_> = line[..opening].split_whitespace().collect();
    let (["def" | "class" | "type", name] | ["async", "def", name]) = words[..] else { return None };
    name.chars().all(|letter| letter.is_alphanumeric() || letter == '_').then_some(opening)
}

/// How many bytes of `text` come before the `]` that closes a bracket which was opened just before it.
fn bracketed_length(text: &str) -> Option<usize> {
    let (mut depth, mut closer) = (0usize, None);
    text.find(|letter| {
        match (closer, letter) {
            (Some(expected), _) => closer = (letter != expected).then_some(expected),
            (None, '"' | '\'') => closer = Some(letter),
            (None, '#') => closer = Some('\n'),
            (None, '[') => depth += 1,
            (None, ']') if depth == 0 => return true,
            (None, ']') => depth -= 1,
            _ => {}
        }
        false
    })
}

/// As many bytes as `text`, with its line ends where they were, and one `_` where its first word began.
fn one_name(text: &str) -> String {
    let first_word = text.len() - text.trim_start().len();
    let blank = |(offset, byte): (usize, u8)| match byte {
        _ if offset == first_word => '_',
        b'\n' | b'\r' | b'\t' => char::from(byte),
        _ => ' ',
    };
    text.bytes().enumerate().map(blank).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_type_parameters_are_masked_and_no_offset_moves() {
        let source = "class A[é = dict[']', int]]:\n  async def f[\n    T = x,  # ]\n  ](a=b[0]): type[1]\n";
        let masked = "class A[_                  ]:\n  async def f[\n    _          \n  ](a=b[0]): type[1]\n";
        assert_eq!((simpler_forms(source)[0].as_str(), source.len()), (masked, masked.len()));
    }

    #[test]
    fn only_a_line_with_too_little_indentation_inside_brackets_is_joined() {
        let source = "def f():\n  s = '''(\n'''\n  x = (a. # é (\n b,\n  c)\nx\n";
        assert_eq!(simpler_forms(source)[1], source.replace("# é (\n", "       "));
    }
}
