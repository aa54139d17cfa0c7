//! Tokens, strings and constants.

use std::fmt::{self, Write};

use crate::ir::{Sign, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Token<'a> {
    Word(&'a str),
    /// With its quotes and escapes.
    Quoted(&'a str),
    /// Any other character. The end of a line reads as `;`.
    Symbol(char),
    End,
}

impl fmt::Display for Token<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Token::Word(text) | Token::Quoted(text) => write!(f, "`{text}`"),
            Token::Symbol(';') => f.write_str("the end of the statement"),
            Token::Symbol(symbol) => write!(f, "`{symbol}`"),
            Token::End => f.write_str("the end of the text"),
        }
    }
}

#[derive(Clone)]
pub(super) struct Lexer<'a> {
    rest: &'a str,
    /// The line of the token last taken.
    pub line: usize,
    line_ended: bool,
}

pub(super) fn is_word_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_.+-".contains(c)
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Lexer<'a> {
        Lexer { rest: text, line: 1, line_ended: false }
    }

    pub fn peek(&self) -> Token<'a> {
        self.clone().take()
    }

    pub fn take(&mut self) -> Token<'a> {
        self.rest = self.rest.trim_start_matches([' ', '\t', '\r']);
        if self.rest.starts_with("//") {
            self.rest = self.rest.trim_start_matches(|c| c != '\n');
        }
        let Some(first) = self.rest.chars().next() else { return Token::End };
        self.line += usize::from(std::mem::replace(&mut self.line_ended, first == '\n'));
        if is_word_character(first) {
            return Token::Word(self.split(self.rest.find(|c| !is_word_character(c)).unwrap_or(self.rest.len())));
        }
        if first == '"'
            && let Some(length) = self.rest[1..].find(['"', '\n'])
            && self.rest[1 + length..].starts_with('"')
        {
            return Token::Quoted(self.split(length + 2));
        }
        self.split(first.len_utf8());
        Token::Symbol(if first == '\n' { ';' } else { first })
    }

    fn split(&mut self, length: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        taken
    }
}

/// Puts `text` in quotes, with `\u{..}` for quotes, backslashes and control characters.
pub(super) fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for c in text.chars() {
        if c.is_control() || c == '"' || c == '\\' { quoted.extend(c.escape_unicode()) } else { quoted.push(c) }
    }
    quoted + "\""
}

pub(super) fn unquote(quoted: &str) -> Option<String> {
    let mut parts = quoted.trim_matches('"').split('\\');
    let mut text = parts.next()?.to_owned();
    for part in parts {
        let (code, rest) = part.strip_prefix("u{")?.split_once('}')?;
        write!(text, "{}{rest}", char::from_u32(u32::from_str_radix(code, 16).ok()?)?).ok()?;
    }
    Some(text)
}

pub(super) fn spell_constant(ty: Type, bits: u64) -> String {
    let number = match ty {
        Type::Bool => return (bits != 0).to_string(),
        Type::I32 | Type::I64 if ty.integer(Sign::Signed, bits).abs() < 1 << 16 => {
            ty.integer(Sign::Signed, bits).to_string()
        }
        Type::F32 if ty.float(bits).is_finite() => format!("{:?}", ty.float(bits) as f32),
        Type::F64 if ty.float(bits).is_finite() => format!("{:?}", ty.float(bits)),
        _ => format!("{bits:#x}"),
    };
    if ty == Type::I32 { number } else { format!("{number}_{ty}") }
}

pub(super) fn read_constant(word: &str) -> Option<(Type, u64)> {
    if let Ok(truth) = word.parse::<bool>() {
        return Some((Type::Bool, truth.into()));
    }
    let (number, suffix) = word.split_once('_').unwrap_or((word, "i32"));
    let ty = [Type::I32, Type::I64, Type::F32, Type::F64].into_iter().find(|ty| ty.to_string() == suffix)?;
    let bits = match (number.strip_prefix("0x"), ty) {
        (Some(digits), _) => u64::from_str_radix(digits, 16).ok().filter(|&bits| bits <= ty.mask())?,
        (None, Type::F32) => number.parse::<f32>().ok()?.to_bits().into(),
        (None, Type::F64) => number.parse::<f64>().ok()?.to_bits(),
        (None, _) => {
            let range = ty.integer(Sign::Signed, ty.sign_bit())..=ty.mask().into();
            number.parse::<i128>().ok().filter(|integer| range.contains(integer))? as u64
        }
    };
    Some((ty, bits))
}
