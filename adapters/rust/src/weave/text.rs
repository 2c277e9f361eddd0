//! Writes a module with its points in it.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Write;

use sm_sdk::syntax::{descendants, span};
use sm_sdk::{Edit, Span};

use super::{Shape, Way, Weave, Woven};
use crate::nodes::is_comment;

/// A piece of the real code that gets text before it and after it. Without a shape, it is a function.
type Wrap = (Span, Option<Shape>, usize);

impl Weave {
    pub fn woven(&self) -> Woven {
        let mut arms = BTreeMap::<_, Vec<_>>::new();
        for (index, (_, way)) in self.mutants.iter().enumerate() {
            if let Way::Switched(point) = way {
                arms.entry(*point).or_default().push(index);
            }
        }
        let mut wraps = Vec::<Wrap>::from_iter(
            self.functions.iter().enumerate().map(|(index, function)| (function.span, None, index)),
        );
        for (index, point) in self.points.iter().enumerate() {
            let inside = point.span.start + 1;
            let span = if point.shape == Shape::Entry { (inside..inside).into() } else { point.span };
            let is_live = point.shape < Shape::Statement || arms.contains_key(&index);
            wraps.extend((is_live && !self.functions[point.function].is_opaque).then_some((
                span,
                Some(point.shape),
                index,
            )));
        }
        wraps.sort_by_key(|&(span, shape, _)| (span.start, span.start < span.end, Reverse(span.end), shape));

        let (mut woven, mut done, mut open) = (Woven::default(), 0, Vec::<(Wrap, usize)>::new());
        for next in wraps.into_iter().map(Some).chain([None]) {
            let start = next.map_or(self.text.len(), |(span, ..)| span.start);
            while let Some((wrap, began)) = open.pop_if(|((span, ..), _)| span.end <= start) {
                woven.text += &self.text[std::mem::replace(&mut done, wrap.0.end)..wrap.0.end];
                self.close(wrap, began, &arms, &mut woven);
            }
            woven.text += &self.text[std::mem::replace(&mut done, start)..start];
            if let Some(wrap) = next {
                open.push((wrap, woven.text.len()));
                woven.text += &self.opening(wrap);
            }
        }
        let (first, count, module) =
            (self.first, self.points.len(), include_str!("../../embedded/switches.rs"));
        let constants = format!("const FIRST: usize = {first}; const COUNT: usize = {count};");
        if self.functions.iter().any(|function| !function.is_opaque) {
            let _ = write!(woven.text, "\nmod __sm{first} {{ {constants}\n{module}}}\n");
        }
        woven
    }

    fn opening(&self, (_, shape, index): Wrap) -> String {
        let Some(shape) = shape else { return String::new() };
        let (point, first) = (&self.points[index], self.first);
        let call = if point.is_turn { "turn" } else { "pick" };
        let pick = format!("{}__sm{first}::{call}({index})", self.functions[point.function].prefix);
        match shape {
            Shape::Entry | Shape::Before => format!("{pick};"),
            Shape::Braced => format!("{{{pick};"),
            Shape::Statement => format!("(match {pick} {{ 0 => {{"),
            Shape::Value => format!("(match {pick} {{ 0 => ("),
        }
    }

    fn close(
        &self,
        (span, shape, index): Wrap,
        began: usize,
        arms: &BTreeMap<usize, Vec<usize>>,
        woven: &mut Woven,
    ) {
        match shape {
            None => woven.functions.push((began..woven.text.len(), index)),
            Some(Shape::Entry | Shape::Before) => {}
            Some(Shape::Braced) => woven.text.push('}'),
            Some(shape) => {
                let (left, right) = if shape == Shape::Value { ('(', ')') } else { ('{', '}') };
                woven.text.push(right);
                for mutant in &arms[&index] {
                    let is_last = arms[&index].last() == Some(mutant);
                    let pattern = if is_last { "_".into() } else { (mutant + 1).to_string() };
                    let copy =
                        Edit::apply_within(&self.mutants[*mutant].0, &self.text, span).unwrap_or_default();
                    let start = woven.text.len();
                    let _ = write!(woven.text, ", {pattern} => {left}{}{right}", on_one_line(copy));
                    woven.mutants.push((start..woven.text.len(), *mutant));
                }
                woven.text += if shape == Shape::Value { "})" } else { "});" };
                woven.switches.push((began..woven.text.len(), index));
            }
        }
    }
}

/// Only a string keeps its line ends.
fn on_one_line(code: String) -> String {
    let whole = format!("fn f() {{{code}}}");
    let Some(tree) = code.contains('\n').then(|| crate::parse_tree("", &whole).ok()).flatten() else {
        return code;
    };
    let is_kept_whole =
        |part| is_comment(part) || sm_sdk::syntax::Syntax::kind(&part).ends_with("string_literal");
    let (mut flat, mut done) = (String::new(), "fn f() {".len());
    for part in descendants(tree.root_node(), |part| !is_kept_whole(part))
        .into_iter()
        .filter(|&part| is_kept_whole(part))
    {
        flat += &whole[std::mem::replace(&mut done, part.end_byte())..part.start_byte()]
            .replace(['\r', '\n'], " ");
        flat += if is_comment(part) { " " } else { &whole[span(part).range()] };
    }
    flat + &whole[done.min(whole.len() - 1)..whole.len() - 1].replace(['\r', '\n'], " ")
}
