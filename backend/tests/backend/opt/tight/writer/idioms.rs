//! Loops as kernels write them, with limits that the group shares. Expressions that are wholly random are seldom
//! bounded, and so seldom reach the rules that remove checks.

use super::Width::{self, Long, Word};
use super::Writer;

impl Writer {
    pub(super) fn idiomatic_loop(&mut self) {
        let width = self.pick(&[Word, Word, Long]);
        let ty = width.name();
        let sign = if width == Word && self.one_in(2) { "s" } else { "u" };
        let first = match self.random.u8(..5) {
            0 | 1 => width.constant(0),
            2 => self.id(width),
            3 => self.input(width),
            _ => {
                let radius = self.input(width);
                self.define(ty, format!("sub {}, {radius}", width.constant(0)))
            }
        };
        let limit = self.input(width);
        // An offset from memory has no bound for the whole group, which leaves the checks to versioning.
        let loaded = self.define("i32", "load.global.object0.+12 own".into());
        let offset = self.define("i32", format!("and {loaded}, 3"));
        let offset = if width == Word { offset } else { self.define(ty, format!("extend.u {offset}")) };
        let [label, i] = [(); 2].map(|()| self.fresh());
        self.line(format!("'{label} loop {first} {{ |{i}: {ty}|"));
        let relation = self.pick(&["le", "le", "lt"]);
        let is_done = self.define("bool", format!("compare.{relation}.{sign} {limit}, {i}"));
        self.line(format!("if {is_done} {{ break '{label} }}"));
        self.scoped(|this| {
            if this.one_in(3) {
                this.meet();
            }
            let mut index = this.idiomatic_index(width, &i);
            let guarded = index.clone();
            if this.one_in(3) {
                index = this.define(ty, format!("add {index}, {offset}"));
            }
            let is_guarded = this.one_in(3);
            if is_guarded {
                let end = this.input(width);
                let is_inside = this.define("bool", format!("compare.lt.{sign} {guarded}, {end}"));
                this.line(format!("if {is_inside} {{"));
            }
            let index = if width == Word { this.define("i64", format!("extend.{sign} {index}")) } else { index };
            this.accesses_from(&index);
            if is_guarded {
                this.line("}".into());
            }
        });
        let step = width.constant(self.pick(&[1, 1, 1, 2, 3, 4]));
        let next = self.define(ty, format!("add {i}, {step}"));
        self.line(format!("continue '{label} {next} }}"));
    }

    fn id(&mut self, width: Width) -> String {
        let id = self.pick(&["lane", "id"]);
        if width == Word { id.into() } else { self.define("i64", format!("extend.u {id}")) }
    }

    fn idiomatic_index(&mut self, width: Width, counter: &str) -> String {
        let ty = width.name();
        let id = self.id(width);
        let input = self.input(width);
        let constant = self.constant(width);
        match self.random.u8(..7) {
            0 => self.define(ty, format!("add {counter}, {id}")),
            1 => {
                let op = self.pick(&["add", "sub"]);
                self.define(ty, format!("{op} {counter}, {input}"))
            }
            2 => {
                let row = self.define(ty, format!("mul {counter}, {input}"));
                self.define(ty, format!("add {row}, {id}"))
            }
            // A neighbour, clamped to a tile and then to an edge.
            3 | 4 => {
                let moves = self.pick(&["add", "sub"]);
                let clamps = self.pick(&["min.s", "max.s"]);
                let constant = if self.one_in(2) { width.constant(0) } else { constant };
                let neighbour = self.define(ty, format!("{moves} {id}, {}", width.constant(1)));
                let in_tile = self.define(ty, format!("{clamps} {neighbour}, {constant}"));
                self.define(ty, format!("{clamps} {in_tile}, {input}"))
            }
            5 => {
                let is_zero = self.define("bool", format!("compare.eq {input}, {}", width.constant(0)));
                self.line(format!("panic_if.site2 {is_zero}"));
                let row = self.define(ty, format!("div.u {counter}, {input}"));
                let column = self.define(ty, format!("rem.u {counter}, {input}"));
                let start = self.define(ty, format!("mul {row}, {constant}"));
                self.define(ty, format!("add {start}, {column}"))
            }
            _ => counter.into(),
        }
    }
}
