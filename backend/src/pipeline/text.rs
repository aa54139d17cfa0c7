//! The text of a kernel in each of its forms.

use super::kernel::{Form, Kernel};
use crate::codegen::flat::print;
use crate::codegen::hardware::Hardware;
use crate::codegen::lower_copies::Registers;
use crate::machine::text::Printer;

impl Kernel<'_, '_> {
    pub fn text(&self) -> String {
        let signature = &self.function.signature;
        let name = signature.name.escape_debug();
        match &self.form {
            Form::Ir if self.is_general_copy => format!("// the general copy\n{}", self.function),
            Form::Ir => self.function.to_string(),
            Form::Machine(machine, _) => Printer::new(machine, self.target).function(signature).to_string(),
            Form::Allocated(machine, allocation) => {
                let registers = Registers::new(machine, allocation, &Hardware::new(self.target));
                let register_of = |tuple| registers.name(tuple);
                let printer = Printer::new(machine, self.target).with_registers(&register_of);
                printer.function(signature).to_string()
            }
            Form::Flat(items) => format!("code {name} {{\n{}}}\n", print::items(items, self.target)),
            Form::Stream(stream) => format!("code {name} {{\n{stream}}}\n"),
            Form::Encoded(emitted) => format!("code {name} {{\n{}}}\n", print::bytes(&emitted.code, self.target)),
        }
    }
}
