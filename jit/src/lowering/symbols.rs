//! The addresses that the code needs, which Cranelift knows only by their numbers.

use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{self as clif, ExtFuncData, ExternalName, GlobalValueData, InstBuilder, UserExternalName};
use hashbrown::HashMap;

use super::{FIRST_ROUTINE, Lowering};
use crate::linking::Symbol;

#[derive(Default)]
pub struct Symbols {
    pub list: Vec<Symbol>,
    numbers: HashMap<Symbol, u32>,
    values: HashMap<Symbol, clif::GlobalValue>,
    functions: HashMap<(Symbol, clif::SigRef), clif::FuncRef>,
}

impl Symbols {
    pub fn number(&mut self, symbol: Symbol) -> u32 {
        *self.numbers.entry(symbol).or_insert_with(|| {
            self.list.push(symbol);
            self.list.len() as u32 - 1
        })
    }
}

impl Lowering<'_> {
    fn external_name(&mut self, symbol: Symbol) -> ExternalName {
        let name = UserExternalName::new(0, self.symbols.number(symbol));
        ExternalName::user(self.builder.func.declare_imported_user_function(name))
    }

    pub(super) fn address(&mut self, symbol: Symbol) -> clif::Value {
        let (name, colocated) = (self.external_name(symbol), symbol.is_near());
        let data = GlobalValueData::Symbol { name, offset: 0.into(), colocated, tls: false };
        let value = *self.symbols.values.entry(symbol).or_insert_with(|| self.builder.create_global_value(data));
        self.ins().symbol_value(I64, value)
    }

    /// As objects and the method area hold it.
    pub(super) fn narrow_address(&mut self, symbol: Symbol) -> clif::Value {
        let address = self.address(symbol);
        self.ins().ireduce(I32, address)
    }

    pub(super) fn routine(&mut self, number: usize, signature: clif::SigRef) -> clif::FuncRef {
        let name =
            self.builder.func.declare_imported_user_function(UserExternalName::new(0, FIRST_ROUTINE + number as u32));
        self.builder.import_function(ExtFuncData {
            name: ExternalName::user(name),
            signature,
            colocated: true,
            patchable: false,
        })
    }

    pub(super) fn function(&mut self, symbol: Symbol, signature: clif::SigRef) -> clif::FuncRef {
        let data =
            ExtFuncData { name: self.external_name(symbol), signature, colocated: symbol.is_near(), patchable: false };
        *self.symbols.functions.entry((symbol, signature)).or_insert_with(|| self.builder.import_function(data))
    }
}
