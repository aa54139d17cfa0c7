//! Reads a function and verifies it.

use std::str::FromStr;

use cranelift_entity::EntityRef;
use hashbrown::HashMap;

use super::lex::{Lexer, Token, read_constant, unquote};
use super::mnemonic::Spelled;
use crate::Error;
use crate::ir::{
    Argument, ArgumentKind, ArrayData, Call, CallData, Exit, File, Function, Home, Inst, Length, Location, MAX_NESTING,
    ObjectData, Op, PanicSite, Region, Signature, Type, Unroll, Value, Values, Width, verify,
};

type Parsed<T> = Result<T, String>;

impl FromStr for Function {
    type Err = Error;

    fn from_str(text: &str) -> Result<Function, Error> {
        let function = Function::new(Signature::default());
        let mut parser = Parser { lexer: Lexer::new(text), function, values: HashMap::new(), labels: Vec::new() };
        parser.kernel().map_err(|problem| Error::new(format!("line {}: {problem}", parser.lexer.line)))?;
        verify(&parser.function).map_err(Error::new)?;
        Ok(parser.function)
    }
}

struct Parser<'a> {
    lexer: Lexer<'a>,
    function: Function,
    /// The latest definition of each name. Whether it is still in scope is for the verifier to say.
    values: HashMap<&'a str, Value>,
    /// The enclosing constructs.
    labels: Vec<(Option<&'a str>, Inst)>,
}

/// A construct whose regions are still to be read.
struct Opened<'a> {
    construct: Inst,
    result_names: Vec<&'a str>,
}

impl<'a> Parser<'a> {
    fn kernel(&mut self) -> Parsed<()> {
        self.skip_blank_lines();
        self.expect(Token::Word("kernel"))?;
        self.function.signature.name = self.name()?;
        self.expect(Token::Symbol('('))?;
        while !self.accept(Token::Symbol(')')) {
            self.argument()?;
            self.accept(Token::Symbol(','));
        }
        if self.accept(Token::Word("group_size")) {
            self.function.signature.group_size = Some([self.number()?, self.number()?, self.number()?]);
        }
        self.function.signature.wave_size = self.setting("wave_size")?;
        self.function.signature.occupancy = self.setting("occupancy")?;
        self.function.signature.spill = self.accept(Token::Word("spill"));
        self.function.signature.contract = self.accept(Token::Word("contract"));
        self.function.location = self.location()?;
        self.expect(Token::Symbol('{'))?;
        while self.declaration()? {}
        self.region(self.function.body)?;
        self.skip_blank_lines();
        self.expect(Token::End)
    }

    fn argument(&mut self) -> Parsed<()> {
        let name = self.name()?;
        self.expect(Token::Symbol(':'))?;
        let kind = self.spelled("a kind of argument")?;
        let has_size = matches!(self.lexer.peek(), Token::Word(word) if word.parse::<u32>().is_ok());
        let size = if has_size || kind == ArgumentKind::Value { self.number()? } else { 8 };
        let align = self.setting("align")?.unwrap_or(size);
        let end = self.function.signature.arguments.last().map_or(0, |last| last.offset.saturating_add(last.size));
        let offset = self.setting("at")?.or(end.checked_next_multiple_of(align)).ok_or("no offset fits")?;
        if let Some(element_bytes) = self.setting("length")? {
            self.function.signature.lengths.push(Length { offset, element_bytes: element_bytes.into() });
        }
        self.function.signature.arguments.push(Argument { name, offset, size, align, kind, type_name: None });
        Ok(())
    }

    /// Reads the next file, call, object, array or site, if one follows.
    fn declaration(&mut self) -> Parsed<bool> {
        self.skip_blank_lines();
        let mut ahead = self.lexer.clone();
        let (Token::Word(name), Token::Symbol('=')) = (ahead.take(), ahead.take()) else { return Ok(false) };
        self.lexer = ahead;
        let Function { files, calls, objects, sites, .. } = &self.function;
        let [file, object, site] =
            [files.next_key().to_string(), objects.next_key().to_string(), sites.next_key().to_string()];
        let call = calls.next_key().to_string();
        let array = self.function.arrays.next_key().to_string();
        if name == file {
            let path = self.name()?;
            self.function.files.push(path);
        } else if name == call {
            let function = self.name()?;
            let location = self.location()?;
            self.function.calls.push(CallData { function, location });
        } else if name == object {
            let data = self.object()?;
            self.function.objects.push(data);
        } else if name == array {
            let data = self.array()?;
            self.function.arrays.push(data);
        } else if name == site {
            let message = self.name()?;
            let mut values = Vec::new();
            while let Token::Word(_) = self.lexer.peek() {
                values.push(self.spelled("a way to print a value")?);
            }
            let location = self.location()?;
            self.function.sites.push(PanicSite { message, values, location });
        } else {
            return Err(format!(
                "`{name}` needs a type, or else the next declaration is {file}, {call}, {object}, {array} or {site}"
            ));
        }
        Ok(true)
    }

    fn object(&mut self) -> Parsed<ObjectData> {
        Ok(match self.word("a kind of object")? {
            "argument" => ObjectData::Argument(self.number()?),
            "shared" => ObjectData::Shared { size: self.number()?, align: self.setting("align")?.unwrap_or(4) },
            "interleaved" => ObjectData::Interleaved { size: self.number()? },
            "argument_segment" => ObjectData::ArgumentSegment,
            "print_buffer" => ObjectData::PrintBuffer,
            "table" => {
                let digits = self.name()?;
                let byte = |at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok();
                let bytes = (0..digits.len()).step_by(2).map(byte).collect::<Option<_>>();
                let bytes = bytes.ok_or("a table is pairs of hexadecimal digits")?;
                ObjectData::Table { bytes, align: self.setting("align")?.unwrap_or(4) }
            }
            other => return Err(format!("`{other}` is not a kind of object")),
        })
    }

    fn array(&mut self) -> Parsed<ArrayData> {
        let length = self.number()?;
        let element = self.spelled("a type")?;
        let width = if self.accept(Token::Word("as")) { self.spelled("a width")? } else { Width::Whole };
        let in_registers = self.accept(Token::Word("registers")).then_some(Home::Registers);
        let home = self.setting("scratch")?.map(Home::Scratch).or(in_registers);
        Ok(ArrayData { element, width, length, home })
    }

    /// Reads what follows a region's opening brace. This is the only recursion, so its frame is kept small.
    fn region(&mut self, region: Region) -> Parsed<()> {
        self.params(region)?;
        while let Some(opened) = self.up_to_construct(region)? {
            for (index, inner) in self.function[opened.construct].op.regions().enumerate() {
                self.function[inner].exit = Exit::Break(opened.construct, Values::new());
                if index == 0 || self.accept(Token::Word("else")) {
                    self.expect(Token::Symbol('{'))?;
                    self.region(inner)?;
                }
            }
            self.labels.pop();
            self.bind(opened.result_names, opened.construct);
        }
        Ok(())
    }

    /// Reads what a loop asks about unrolling, and the parameters.
    fn params(&mut self, region: Region) -> Parsed<()> {
        if let Token::Word(word) = self.lexer.peek()
            && let Some(how) = word.strip_prefix("unroll.")
        {
            self.lexer.take();
            self.function[region].unroll = match (how, how.parse()) {
                ("fully", _) => Unroll::Fully,
                ("never", _) => Unroll::Never,
                (_, Ok(factor @ 2..=Unroll::MAX_FACTOR)) => Unroll::By(factor),
                _ => return Err(format!("`{word}` is not a way to unroll")),
            };
        }
        if self.accept(Token::Symbol('|')) {
            for (name, ty) in self.definitions()? {
                self.values.insert(name, self.function.add_param(region, ty));
            }
            self.expect(Token::Symbol('|'))?;
        }
        Ok(())
    }

    /// Reads instructions until a construct opens or the region closes.
    fn up_to_construct(&mut self, region: Region) -> Parsed<Option<Opened<'a>>> {
        loop {
            self.skip_blank_lines();
            if let Some(exit) = self.exit()? {
                self.function[region].exit = exit;
                self.skip_blank_lines();
                return self.expect(Token::Symbol('}')).map(|()| None);
            }
            if self.accept(Token::Symbol('}')) {
                return Ok(None);
            }
            let mut ahead = self.lexer.clone();
            let mut results = Vec::new();
            if let (Token::Word(_), Token::Symbol(':')) = (ahead.take(), ahead.take()) {
                results = self.definitions()?;
                self.expect(Token::Symbol('='))?;
            }
            let label = if self.accept(Token::Symbol('\'')) { Some(self.word("a label")?) } else { None };
            let op = self.spelled::<Op>("an operation")?;
            let args = self.uses()?;
            let location = self.location()?;
            let inst = self.function.append(region, op, &args, location);
            for &(_, ty) in &results {
                self.function.add_result(inst, ty);
            }
            let result_names = results.into_iter().map(|(name, _)| name).collect();
            if !op.is_construct() {
                self.bind(result_names, inst);
            } else if self.labels.len() < MAX_NESTING {
                self.labels.push((label, inst));
                return Ok(Some(Opened { construct: inst, result_names }));
            } else {
                return Err(format!("constructs nest more than {MAX_NESTING} deep"));
            }
        }
    }

    fn bind(&mut self, names: Vec<&'a str>, inst: Inst) {
        self.values.extend(names.into_iter().zip(self.function[inst].results.iter().copied()));
    }

    fn exit(&mut self) -> Parsed<Option<Exit>> {
        Ok(Some(if self.accept(Token::Word("yield")) {
            Exit::Break(self.labels.last().ok_or("`yield` outside any construct")?.1, self.uses()?)
        } else if self.accept(Token::Word("break")) {
            Exit::Break(self.target()?, self.uses()?)
        } else if self.accept(Token::Word("continue")) {
            Exit::Continue(self.target()?, self.uses()?)
        } else if self.accept(Token::Word("return")) {
            Exit::Return
        } else if self.accept(Token::Word("unreachable")) {
            Exit::Unreachable
        } else {
            return Ok(None);
        }))
    }

    fn target(&mut self) -> Parsed<Inst> {
        self.expect(Token::Symbol('\''))?;
        let name = self.word("a label")?;
        let found = self.labels.iter().rfind(|(label, _)| *label == Some(name));
        found.map(|&(_, construct)| construct).ok_or_else(|| format!("no enclosing construct is labelled '{name}"))
    }

    fn definitions(&mut self) -> Parsed<Vec<(&'a str, Type)>> {
        self.list(|parser| {
            let name = parser.word("a name")?;
            parser.expect(Token::Symbol(':'))?;
            Ok((name, parser.spelled("a type")?))
        })
    }

    fn uses(&mut self) -> Parsed<Values> {
        let Token::Word(_) = self.lexer.peek() else { return Ok(Values::new()) };
        self.list(|parser| {
            let word = parser.word("a value")?;
            let constant = read_constant(word).map(|(ty, bits)| parser.function.constant(ty, bits));
            constant.or(parser.values.get(word).copied()).ok_or_else(|| format!("`{word}` is not a value"))
        })
        .map(Values::from)
    }

    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.accept(Token::Symbol(',')) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn location(&mut self) -> Parsed<Location> {
        if !self.accept(Token::Symbol('@')) {
            return Ok(Location::NONE);
        }
        let index = self.word("a file")?.strip_prefix("file").and_then(|digits| digits.parse::<u16>().ok());
        let file = File::new(index.ok_or("expected a file")?.into());
        self.expect(Token::Symbol(':'))?;
        let line = self.number()?;
        self.expect(Token::Symbol(':'))?;
        let column = self.number()?;
        let call = self.accept(Token::Symbol(':')).then(|| self.call()).transpose()?;
        Ok(Location { file, line, column, call })
    }

    fn call(&mut self) -> Parsed<Call> {
        let index = self.word("a call")?.strip_prefix("call").and_then(|digits| digits.parse::<usize>().ok());
        Ok(Call::new(index.filter(|&index| index < self.function.calls.len()).ok_or("expected a declared call")?))
    }

    fn setting(&mut self, name: &str) -> Parsed<Option<u32>> {
        self.accept(Token::Word(name)).then(|| self.number()).transpose()
    }

    fn number(&mut self) -> Parsed<u32> {
        self.spelled("a number")
    }

    fn spelled<T: Spelled>(&mut self, what: &str) -> Parsed<T> {
        let word = self.word(what)?;
        T::from_spelling(word, &mut self.function).ok_or_else(|| format!("`{word}` is not {what}"))
    }

    fn name(&mut self) -> Parsed<String> {
        match self.lexer.take() {
            Token::Word(word) => Ok(word.into()),
            Token::Quoted(quoted) => unquote(quoted).ok_or_else(|| format!("{quoted} has a bad escape")),
            other => Err(format!("expected a name, found {other}")),
        }
    }

    fn word(&mut self, what: &str) -> Parsed<&'a str> {
        match self.lexer.take() {
            Token::Word(word) => Ok(word),
            other => Err(format!("expected {what}, found {other}")),
        }
    }

    fn skip_blank_lines(&mut self) {
        while self.accept(Token::Symbol(';')) {}
    }

    fn accept(&mut self, token: Token) -> bool {
        self.lexer.peek() == token && self.lexer.take() == token
    }

    fn expect(&mut self, token: Token) -> Parsed<()> {
        let found = self.lexer.take();
        if found == token { Ok(()) } else { Err(format!("expected {token}, found {found}")) }
    }
}
