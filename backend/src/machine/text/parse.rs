//! Reads machine IR that is not yet allocated, one line at a time. It does not verify.

use cranelift_entity::{EntityRef, EntitySet};
use wavesmith_hsaco::Symbol;
use wavesmith_isa::{Op, Target};

use super::attributes::{self, MAX_NUMBER, entity, spelled};
use super::print::condition_name;
use crate::ir::{Location, Signature};
use crate::machine::function::{BlockData, Condition, MachineFunction, Terminator};
use crate::machine::inst::{Block, Inst, Kind};
use crate::machine::operand::{Constraint, Operand, RegisterClass, Tuple, Word, WordData};

type Parsed<T> = Result<T, String>;

/// Reads `machine NAME [spill] { BLOCKS }`, and gives the signature and the function. An error names the line.
pub fn parse(text: &str, target: Target) -> Parsed<(Signature, MachineFunction)> {
    let mut parser =
        Parser { target, machine: MachineFunction::default(), mentioned: EntitySet::new(), open_block: None };
    let mut signature = None;
    let mut is_closed = false;
    for (number, line) in (1..).zip(text.lines()) {
        let line = line.split_once("//").map_or(line, |(code, _)| code);
        let tokens: Vec<&str> = line.split_whitespace().collect();
        let outcome = match tokens[..] {
            [] => Ok(()),
            _ if is_closed => Err("nothing may follow `}`".into()),
            ["machine", name, "{"] | ["machine", name, "spill", "{"] if signature.is_none() => {
                let spill = tokens[2] == "spill";
                signature = Some(Signature { name: name.into(), spill, ..Signature::default() });
                Ok(())
            }
            _ if signature.is_none() => Err("expected `machine NAME {`".into()),
            ["frame", bytes] => {
                bytes.parse().map(|bytes| parser.machine.frame_bytes = bytes).map_err(|_| not_a("size", bytes))
            }
            ["}"] => {
                is_closed = true;
                parser.expect_no_open_block()
            }
            _ => parser.line(&tokens),
        };
        outcome.map_err(|problem| format!("line {number}: {problem}"))?;
    }
    match signature {
        Some(signature) if is_closed => Ok((signature, parser.machine)),
        _ => Err("the text ends before `}`".into()),
    }
}

struct Parser {
    target: Target,
    machine: MachineFunction,
    /// The words whose class is known. The others only fill gaps in the numbering.
    mentioned: EntitySet<Word>,
    /// The block that has no terminator yet.
    open_block: Option<Block>,
}

impl Parser {
    fn line(&mut self, tokens: &[&str]) -> Parsed<()> {
        if let Some(label) = tokens[0].strip_suffix(':') {
            return self.header(label, &tokens[1..]);
        }
        let block = self.open_block.ok_or("expected a block's label")?;
        if matches!(tokens[0], "jump" | "branch" | "end") {
            self.open_block = None;
            return self.terminator(block, tokens);
        }
        let inst = self.inst(tokens)?;
        self.machine[block].insts.push(inst);
        Ok(())
    }

    fn expect_no_open_block(&self) -> Parsed<()> {
        self.open_block.map_or(Ok(()), |block| Err(format!("{block} has no terminator")))
    }

    fn header(&mut self, label: &str, attributes: &[&str]) -> Parsed<()> {
        self.expect_no_open_block()?;
        let block = self.block(label)?;
        self.machine.layout.push(block);
        self.open_block = Some(block);
        let data = &mut self.machine[block];
        for &attribute in attributes {
            match attribute {
                "cold" => data.cold = true,
                "whole_wave" => data.in_whole_wave = true,
                "general_copy" => data.in_general_copy = true,
                _ => {
                    let depth = attribute.strip_prefix("loop_depth:").and_then(|depth| depth.parse().ok());
                    data.loop_depth = depth.ok_or_else(|| not_a("block's attribute", attribute))?;
                }
            }
        }
        Ok(())
    }

    fn block(&mut self, label: &str) -> Parsed<Block> {
        let block = entity("block", label).ok_or_else(|| not_a("block", label))?;
        while !self.machine.blocks.is_valid(block) {
            self.machine.blocks.push(BlockData::default());
        }
        Ok(block)
    }

    fn terminator(&mut self, block: Block, tokens: &[&str]) -> Parsed<()> {
        let (wave, lanes) = tokens.split_at(tokens.iter().position(|&token| token == "lanes").unwrap_or(tokens.len()));
        let terminator = match *wave {
            ["end"] => Terminator::End,
            ["jump", target] => Terminator::Jump(self.block(target)?),
            ["branch", when, taken, "else", otherwise] => {
                let mut conditions = [Condition::Scc(false), Condition::Scc(true), Condition::NoLanes].into_iter();
                let when = conditions.find(|&it| condition_name(it) == when).ok_or_else(|| not_a("condition", when))?;
                Terminator::Branch { when, taken: self.block(taken)?, otherwise: self.block(otherwise)? }
            }
            _ => return Err(not_a("terminator", &wave.join(" "))),
        };
        self.machine[block].terminator = terminator;
        self.machine[block].lane_successors = match lanes {
            [] => terminator.successors().collect(),
            [_, "none"] => Default::default(),
            [_, labels @ ..] => labels.iter().map(|label| self.block(label)).collect::<Parsed<_>>()?,
        };
        Ok(())
    }

    /// `[RESULT, .. =] KIND [SOURCE, ..] [ATTRIBUTE ..] [@LOCATION]`
    fn inst(&mut self, tokens: &[&str]) -> Parsed<Inst> {
        let (results, rest) = match tokens.iter().position(|&token| token == "=") {
            Some(equals) => (&tokens[..equals], &tokens[equals + 1..]),
            None => (&[][..], tokens),
        };
        let (&name, rest) = rest.split_first().ok_or("expected an operation")?;
        let kind = self.kind(name).ok_or_else(|| not_a("machine operation", name))?;
        let mut inst = Inst::new(kind, &[], &[], Location::NONE);
        for result in results {
            inst.defs.push(self.result(result.trim_end_matches(','))?);
        }
        for &token in rest {
            if let Some(text) = token.strip_prefix('@') {
                inst.location = location(text).ok_or_else(|| not_a("location", token))?;
            } else if attributes::read(token, &mut inst).is_none() {
                self.source(token.trim_end_matches(','), &mut inst)?;
            }
        }
        Ok(inst)
    }

    fn kind(&self, name: &str) -> Option<Kind> {
        Some(match name.split('.').collect::<Vec<_>>()[..] {
            ["copy"] => Kind::Copy,
            ["entry"] => Kind::Entry,
            ["address", "panic_record", offset] => Kind::DataAddress(Symbol::PanicRecord, offset.parse().ok()?),
            ["address", data, offset] => {
                Kind::DataAddress(Symbol::Data(data.strip_prefix("data")?.parse().ok()?), offset.parse().ok()?)
            }
            ["test_mask"] => Kind::TestMask { exact: false },
            ["test_mask", "exact"] => Kind::TestMask { exact: true },
            ["fence", ordering, scope] => Kind::Fence(spelled(ordering)?, spelled(scope)?),
            ["read_indexed"] => Kind::ReadIndexed,
            ["write_indexed"] => Kind::WriteIndexed,
            ["barrier"] => Kind::Barrier,
            ["record_panic"] => Kind::RecordPanic,
            _ => {
                // Generations reuse mnemonics, so an operation that the target has goes first.
                let namesakes = Op::ALL.iter().filter(|op| op.mnemonic(self.target) == name);
                Kind::Plain(*namesakes.min_by_key(|op| !op.exists_on(self.target))?)
            }
        })
    }

    fn result(&mut self, text: &str) -> Parsed<Operand> {
        let Some((text, constraint)) = text.strip_suffix(')').and_then(|text| text.split_once('(')) else {
            return self.operand(text);
        };
        let operand = self.operand(text)?;
        for (word, position) in operand.words().zip(0..) {
            self.machine.words[word].constraint = match constraint {
                "prefers_vcc" => Constraint::PrefersVcc,
                "unspillable" => Constraint::Unspillable,
                "remat" => Constraint::Rematerialisable,
                "indexed" => Constraint::Indexed,
                "phi" => Constraint::Phi,
                _ => {
                    let first = constraint.strip_prefix("fixed:").and_then(|number| number.parse::<u8>().ok());
                    Constraint::Fixed(u16::from(first.ok_or_else(|| not_a("constraint", constraint))?) + position)
                }
            };
        }
        Ok(operand)
    }

    fn source(&mut self, mut text: &str, inst: &mut Inst) -> Parsed<()> {
        let bit = 1u8.checked_shl(inst.srcs.len() as u32);
        for (opening, mask) in [("neg(", &mut inst.modifiers.neg), ("abs(", &mut inst.modifiers.abs)] {
            if let Some(inner) = text.strip_prefix(opening).and_then(|rest| rest.strip_suffix(')')) {
                *mask |= bit.ok_or("only the first eight sources take sign modifiers")?;
                text = inner;
            }
        }
        inst.srcs.push(self.operand(text)?);
        Ok(())
    }

    fn operand(&mut self, text: &str) -> Parsed<Operand> {
        let unknown = || not_a("valid operand or attribute", text);
        if let Some(name) = text.strip_prefix('%') {
            let (class, tuple) = tuple(name).ok_or_else(unknown)?;
            return self.mention(tuple, class).map(|()| tuple.into());
        }
        match (text, text.strip_prefix("0x")) {
            ("exec", _) => Ok(Operand::Exec),
            ("null", _) => Ok(Operand::Null),
            (_, Some(digits)) => u64::from_str_radix(digits, 16).map(Operand::Constant).map_err(|_| unknown()),
            (_, None) => text.parse().map(Operand::Constant).map_err(|_| unknown()),
        }
    }

    fn mention(&mut self, tuple: Tuple, class: RegisterClass) -> Parsed<()> {
        for (word, position) in tuple.words().zip(0..) {
            while !self.machine.words.is_valid(word) {
                self.machine.words.push(WordData {
                    class: RegisterClass::Vector,
                    position: 0,
                    constraint: Constraint::None,
                });
            }
            let data = &mut self.machine.words[word];
            if !self.mentioned.insert(word) && data.class != class {
                return Err(format!("{word} is named with two classes; all classes share one numbering"));
            }
            data.class = class;
            // The text does not say how a word was created, so its widest tuple stands for that.
            data.position = data.position.max(position);
        }
        Ok(())
    }
}

/// `v3` or `s[4:7]`.
fn tuple(name: &str) -> Option<(RegisterClass, Tuple)> {
    let (prefix, numbers) = name.split_at(name.find(|c: char| !c.is_ascii_lowercase())?);
    let class = match prefix {
        "s" => RegisterClass::Scalar,
        "v" => RegisterClass::Vector,
        "a" => RegisterClass::Accumulator,
        "m" => RegisterClass::SpillSlot,
        "l" => RegisterClass::SpillLane,
        _ if prefix.bytes().all(|letter| letter == b'w') => {
            RegisterClass::WholeWave(prefix.len().checked_sub(1)?.try_into().ok()?)
        }
        _ => return None,
    };
    let (first, last) = match numbers.strip_prefix('[') {
        Some(range) => range.strip_suffix(']')?.split_once(':')?,
        None => (numbers, numbers),
    };
    let first: usize = first.parse().ok()?;
    let last: usize = last.parse().ok().filter(|&last| last < MAX_NUMBER)?;
    let len = (last.checked_sub(first)? + 1).try_into().ok()?;
    Some((class, Tuple { first: Word::new(first), len }))
}

/// `file0:LINE:COLUMN`, or `file0:LINE:COLUMN:call0`
fn location(text: &str) -> Option<Location> {
    let (file, rest) = text.split_once(':')?;
    let (line, rest) = rest.split_once(':')?;
    let (column, call) = match rest.split_once(':') {
        Some((column, call)) => (column, Some(entity("call", call)?)),
        None => (rest, None),
    };
    Some(Location { file: entity("file", file)?, line: line.parse().ok()?, column: column.parse().ok()?, call })
}

fn not_a(expected: &str, text: &str) -> String {
    format!("`{text}` is not a {expected}")
}
