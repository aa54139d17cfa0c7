//! Prints a function. It need not verify, as long as its regions form a tree.

use std::fmt::{self, Write};

use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};

use super::lex::{is_word_character, quote, spell_constant};
use super::mnemonic::Spelled;
use crate::ir::{ArgumentKind, Exit, Function, Home, Inst, Location, ObjectData, Op, Region, Value, Width};

/// A line of the listing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::ir) enum Mark {
    Inst(Inst),
    Exit(Region),
}

/// The number and text of the line that shows `mark`.
pub(in crate::ir) fn describe(function: &Function, mark: Mark) -> String {
    let printer = Printer::print(function, Some(mark));
    let (before, after) = printer.text.split_at(printer.marked_at);
    format!("line {}, `{}`", before.lines().count() + 1, after.lines().next().unwrap_or_default().trim())
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Printer::print(self, None).text)
    }
}

/// Numbers entities from 0 in the order in which they are asked for.
struct Numbering<T: EntityRef>(SecondaryMap<T, Option<u32>>, u32);

impl<T: EntityRef> Numbering<T> {
    fn of(&mut self, entity: T) -> u32 {
        *self.0[entity].get_or_insert_with(|| {
            self.1 += 1;
            self.1 - 1
        })
    }
}

struct Printer<'a> {
    function: &'a Function,
    text: String,
    values: Numbering<Value>,
    labels: Numbering<Inst>,
    labelled: EntitySet<Inst>,
    mark: Option<Mark>,
    marked_at: usize,
}

impl Printer<'_> {
    fn print(function: &Function, mark: Option<Mark>) -> Printer<'_> {
        let mut printer = Printer {
            function,
            text: String::new(),
            values: Numbering(SecondaryMap::new(), 0),
            labels: Numbering(SecondaryMap::new(), 0),
            labelled: EntitySet::new(),
            mark,
            marked_at: 0,
        };
        function.for_each_region(function.body, &mut |region| match function[region].exit {
            Exit::Break(target, _) if function[target].op.regions().any(|own| own == region) => {}
            Exit::Break(target, _) | Exit::Continue(target, _) => drop(printer.labelled.insert(target)),
            Exit::Return | Exit::Unreachable => {}
        });
        printer.header().expect("writing to a string cannot fail");
        printer.region(function.body, None, 1);
        printer.text.push_str("}\n");
        printer
    }

    fn header(&mut self) -> fmt::Result {
        let Printer { function, text, .. } = self;
        let signature = &function.signature;
        write!(text, "kernel {}(", name(&signature.name))?;
        let mut end = 0u32;
        for (index, argument) in signature.arguments.iter().enumerate() {
            let comma = if index == 0 { "" } else { ", " };
            write!(text, "{comma}{}: {}", name(&argument.name), argument.kind.spelling())?;
            if argument.kind == ArgumentKind::Value || argument.size != 8 {
                write!(text, " {}", argument.size)?;
            }
            if argument.align != argument.size {
                write!(text, " align {}", argument.align)?;
            }
            if end.checked_next_multiple_of(argument.align) != Some(argument.offset) {
                write!(text, " at {}", argument.offset)?;
            }
            if let Some(length) = signature.length_at(argument.offset) {
                write!(text, " length {}", length.element_bytes)?;
            }
            end = argument.offset.saturating_add(argument.size);
        }
        text.push(')');
        if let Some([x, y, z]) = signature.group_size {
            write!(text, " group_size {x} {y} {z}")?;
        }
        if let Some(size) = signature.wave_size {
            write!(text, " wave_size {size}")?;
        }
        if let Some(waves) = signature.occupancy {
            write!(text, " occupancy {waves}")?;
        }
        if signature.spill {
            text.push_str(" spill");
        }
        writeln!(text, "{}{} {{", if signature.contract { " contract" } else { "" }, place(function.location))?;
        for (file, path) in &function.files {
            writeln!(text, "    {file} = {}", quote(path))?;
        }
        for (call, data) in &function.calls {
            writeln!(text, "    {call} = {}{}", quote(&data.function), place(data.location))?;
        }
        for (object, data) in &function.objects {
            match data {
                ObjectData::Argument(index) => writeln!(text, "    {object} = argument {index}")?,
                ObjectData::Interleaved { size } => writeln!(text, "    {object} = interleaved {size}")?,
                ObjectData::ArgumentSegment => writeln!(text, "    {object} = argument_segment")?,
                ObjectData::PrintBuffer => writeln!(text, "    {object} = print_buffer")?,
                ObjectData::Shared { size, align } => writeln!(text, "    {object} = shared {size} align {align}")?,
                ObjectData::Table { bytes, align } => {
                    let digits: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
                    writeln!(text, "    {object} = table \"{digits}\" align {align}")?;
                }
            }
        }
        for (array, data) in &function.arrays {
            write!(text, "    {array} = {} {}", data.length, data.element)?;
            if data.width != Width::Whole {
                write!(text, " as {}", data.width.spelling())?;
            }
            match data.home {
                None => writeln!(text)?,
                Some(Home::Registers) => writeln!(text, " registers")?,
                Some(Home::Scratch(area)) => writeln!(text, " scratch {area}")?,
            }
        }
        for (site, data) in &function.sites {
            let values: String = data.values.iter().map(|printed| format!(" {}", printed.spelling())).collect();
            writeln!(text, "    {site} = {}{values}{}", quote(&data.message), place(data.location))?;
        }
        Ok(())
    }

    fn region(&mut self, region: Region, owner: Option<Inst>, depth: usize) {
        let function = self.function;
        for &inst in &function[region].insts {
            self.inst(inst, depth);
            for (index, inner) in function[inst].op.regions().enumerate() {
                if index == 1 && function[inner].insts.is_empty() && self.is_implied(inner, Some(inst)) {
                    break;
                }
                self.open(inner, index);
                self.region(inner, Some(inst), depth + 1);
                self.indent(depth);
                self.text.push('}');
            }
            self.text.push('\n');
        }
        if !self.is_implied(region, owner) {
            self.exit(region, owner, depth);
        }
    }

    fn open(&mut self, region: Region, index: usize) {
        self.text += if index == 0 { " {" } else { " else {" };
        if let Some(word) = self.function[region].unroll.word() {
            self.text += &format!(" {word}");
        }
        if !self.function[region].params.is_empty() {
            let params = self.definitions(&self.function[region].params);
            self.text += &format!(" |{params}|");
        }
        self.text.push('\n');
    }

    fn is_implied(&self, region: Region, owner: Option<Inst>) -> bool {
        let implied = match owner {
            Some(owner) if matches!(self.function[owner].op, Op::Loop(_)) => return false,
            Some(owner) => Exit::Break(owner, Default::default()),
            None => Exit::Return,
        };
        self.function[region].exit == implied && self.mark != Some(Mark::Exit(region))
    }

    fn inst(&mut self, inst: Inst, depth: usize) {
        let data = &self.function[inst];
        self.start_line(Mark::Inst(inst), depth);
        if !data.results.is_empty() {
            let results = self.definitions(&data.results);
            self.text += &format!("{results} = ");
        }
        if self.labelled.contains(inst) {
            self.text += &format!("'l{} ", self.labels.of(inst));
        }
        self.text += &data.op.spelling();
        self.uses(&data.args);
        self.text += &place(data.location);
    }

    fn exit(&mut self, region: Region, owner: Option<Inst>, depth: usize) {
        let exit = &self.function[region].exit;
        self.start_line(Mark::Exit(region), depth);
        self.text += &match *exit {
            Exit::Break(target, _) if Some(target) == owner => "yield".into(),
            Exit::Break(target, _) => format!("break 'l{}", self.labels.of(target)),
            Exit::Continue(target, _) => format!("continue 'l{}", self.labels.of(target)),
            Exit::Return => "return".into(),
            Exit::Unreachable => "unreachable".into(),
        };
        self.uses(exit.args());
        self.text.push('\n');
    }

    fn start_line(&mut self, mark: Mark, depth: usize) {
        if self.mark == Some(mark) {
            self.marked_at = self.text.len();
        }
        self.indent(depth);
    }

    fn indent(&mut self, depth: usize) {
        self.text += &"    ".repeat(depth);
    }

    fn definitions(&mut self, values: &[Value]) -> String {
        let define = |&value: &Value| format!("v{}: {}", self.values.of(value), self.function.type_of(value));
        values.iter().map(define).collect::<Vec<_>>().join(", ")
    }

    fn uses(&mut self, values: &[Value]) {
        for (index, &value) in values.iter().enumerate() {
            self.text += if index == 0 { " " } else { ", " };
            self.text += &match self.function.as_constant(value) {
                Some(bits) => spell_constant(self.function.type_of(value), bits),
                None => format!("v{}", self.values.of(value)),
            };
        }
    }
}

fn name(name: &str) -> String {
    if !name.is_empty() && name.chars().all(is_word_character) { name.into() } else { quote(name) }
}

fn place(location: Location) -> String {
    if location == Location::NONE { String::new() } else { format!(" @{location}") }
}
