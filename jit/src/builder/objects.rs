//! Fields, elements, allocation and type tests.

use brolga_classfile::{Instruction, Kind};
use brolga_runtime::execution::services::Service;
use brolga_runtime::known::known;
use brolga_runtime::method_area::profile::Events;
use brolga_runtime::{Class, Field};

use super::Builder;
use super::paths::Path;
use crate::ir::{Access, Binary, Constant, Op, Stamp, Test, Value, Values};

/// How often a reference that has been null is expected not to be.
const NOT_NULL: f32 = 0.8;
/// An array of two dimensions with no more rows is made without the runtime.
const MAX_INLINE_ROWS: i64 = 9;

impl Builder<'_> {
    pub(super) fn access_field(&mut self, instruction: Instruction) -> Option<()> {
        let field = self.resolved(self.oracle.field_at(self.body(), self.top().pc))?;
        let writes = matches!(instruction, Instruction::PutField(_) | Instruction::PutStatic(_));
        let value = if writes { Some(self.pop(field.kind)) } else { None };
        let holder = if field.is_static() {
            self.initialize(field.class())?;
            self.mirror(field.class())
        } else {
            let object = self.pop(Kind::Reference);
            self.check_not_null(object)?;
            object
        };
        match value {
            Some(value) => {
                let value = self.emitter.narrow(value, field.kind);
                self.emit(Op::Store(Access::field(field)), &[holder, value], Kind::Void);
                if field.kind == Kind::Reference {
                    self.stored.insert((holder, field), value);
                }
            }
            None => {
                let value = self.load_field(holder, field);
                self.push(value);
            }
        }
        Some(())
    }

    pub(super) fn load_field(&mut self, holder: Value, field: &'static Field) -> Value {
        let site =
            self.emitter.graph.as_object(holder).filter(|_| field == known().call_site_target && self.trusts_profile());
        if let Some(target) = site.and_then(|site| self.oracle.assume_target(site)) {
            fired!("builder/target of a call site");
            self.with_exit(Op::CheckAssumptions, &[], Kind::Void);
            return self.emitter.constant(Constant::Object(target));
        }
        let stamp = if field.kind == Kind::Reference {
            self.declared_stamp(field.class(), field.descriptor)
        } else {
            Stamp::of(field.kind)
        };
        self.emit_stamped(Op::Load(Access::field(field)), &[holder], field.kind.widened(), stamp)
    }

    /// What a value probably is: a load of a field likely gives what this code has stored there.
    pub(super) fn likely_origin(&self, value: Value) -> Value {
        let node = &self.emitter.graph[value];
        let Op::Load(Access { location: crate::ir::Location::Field(field), .. }) = node.op else { return value };
        let stored = self.stored.get(&(self.likely_origin(node.args[0]), field));
        stored.filter(|&&stored| stored < value).map_or(value, |&stored| self.likely_origin(stored))
    }

    pub(super) fn load_element(&mut self, kind: Kind) -> Option<Value> {
        let (index, array) = (self.pop(Kind::Int), self.pop(Kind::Reference));
        self.check_index(array, index)?;
        let component = self.emitter.stamp(array).class.and_then(|class| class.component);
        let stamp = if kind == Kind::Reference { Stamp::declared(component) } else { Stamp::of(kind) };
        Some(self.emit_stamped(Op::Load(Access::element(kind)), &[array, index], kind.widened(), stamp))
    }

    pub(super) fn store_element(&mut self, kind: Kind) -> Option<()> {
        let (mut value, index, array) = (self.pop(kind), self.pop(Kind::Int), self.pop(Kind::Reference));
        self.check_index(array, index)?;
        if kind == Kind::Reference {
            self.check_store(array, value)?;
        } else if kind == Kind::Byte && !self.emitter.stamp(value).is_within(Stamp::BOOLEAN) {
            // `bastore` keeps only the lowest bit if the array is of `boolean`.
            let holds_bytes = self.has_class(array, known().array(Kind::Byte));
            if self.may_speculate() {
                fired!("builder/bastore, speculating on bytes");
                self.speculate(holds_bytes)?;
            } else {
                fired!("builder/bastore, masking");
                let masks = [-1, 1].map(|mask| self.graph().int(mask));
                let mask = self.emit(Op::Select, &[holds_bytes.condition, masks[0], masks[1]], Kind::Int);
                value = self.emitter.binary(Binary::And, value, mask);
            }
        }
        self.emit(Op::Store(Access::element(kind)), &[array, index, value], Kind::Void);
        Some(())
    }

    /// Speculates that the object, which is not null, has the only class that the current instruction has seen.
    fn speculate_on_profiled_class(&mut self, object: Value) -> Option<()> {
        if self.emitter.stamp(object).is_exact || !self.may_speculate() {
            return Some(());
        }
        let profile = self.types(object);
        let ([(class, _)], 0) = (&profile.classes[..], profile.others) else { return Some(()) };
        fired!("builder/profiled class in a type test");
        let test = self.has_class(object, class);
        self.speculate(test)
    }

    /// The test for null, which is settled if the current instruction has never seen one.
    fn profiled_null_test(&mut self, object: Value) -> Option<Test> {
        let is_null = self.emitter.is_zero(object);
        if self.emitter.outcome(is_null).is_none() && self.trusts_profile() && !self.events().contains(Events::NULL) {
            fired!("builder/never null");
            let reason = self.reason_recording(Events::NULL);
            self.guard(!is_null, reason)?;
        }
        Some(is_null)
    }

    fn unless_null(&mut self, object: Value, action: impl FnOnce(&mut Self) -> Option<()>) -> Option<()> {
        let is_null = self.profiled_null_test(object)?;
        self.when(!is_null, NOT_NULL, action)
    }

    fn is_statically(&self, object: Value, class: &'static Class) -> bool {
        let stamp = self.emitter.stamp(object);
        stamp.max == 0 || stamp.class.unwrap_or(known().object).is_subtype_of(class)
    }

    fn check_store(&mut self, array: Value, value: Value) -> Option<()> {
        let source = self.emitter.graph.operands(value, Op::Load(Access::element(Kind::Reference)));
        if source.is_some_and(|[source, _]| source == array) || self.emitter.stamp(value).max == 0 {
            fired!("builder/store of null or of an own element");
            return Some(());
        }
        self.speculate_on_profiled_class(array)?;
        let class = self.class_of(array);
        let component = self.emit(Op::ComponentOf, &[class], Kind::Int);
        if self.emitter.graph.as_class(component).is_some_and(|component| self.is_statically(value, component)) {
            fired!("builder/store that fits by its type");
            return Some(());
        }
        self.unless_null(value, |this| {
            fired!("builder/store check");
            let fits = this.is_instance(value, component);
            this.check(fits, Service::ThrowArrayStore, &[value])
        })
    }

    pub(super) fn check_cast(&mut self, class: Option<&'static Class>) -> Option<Value> {
        let object = self.pop(Kind::Reference);
        if class.is_some_and(|class| self.is_statically(object, class)) {
            fired!("builder/cast that fits by its type");
            return Some(object);
        }
        self.unless_null(object, |this| {
            let class = this.resolved(class)?;
            let wanted = this.class(class);
            let test = this.is_instance(object, wanted);
            if this.emitter.graph[test.condition].op == Op::IsSubtype {
                this.speculate_on_profiled_class(object)?;
            }
            let test = this.is_instance(object, wanted);
            this.check(test, Service::ThrowClassCast, &[object, wanted])
        })?;
        self.emitter.refine(object, Stamp::declared(class));
        Some(object)
    }

    pub(super) fn instance_of(&mut self, class: Option<&'static Class>) -> Option<Vec<Path>> {
        let object = self.pop(Kind::Reference);
        let is_null = self.profiled_null_test(object)?;
        Some(self.push_unless_null(is_null, Kind::Int, |this| {
            let class = this.resolved(class)?;
            let class = this.class(class);
            let test = this.is_instance(object, class);
            if this.emitter.graph[test.condition].op == Op::IsSubtype {
                this.speculate_on_profiled_class(object)?;
            }
            Some(this.is_instance(object, class).condition)
        }))
    }

    /// Pushes the zero of that kind if an object is null, and otherwise what `compute` gives.
    pub(super) fn push_unless_null(
        &mut self,
        is_null: Test,
        kind: Kind,
        compute: impl FnOnce(&mut Self) -> Option<Value>,
    ) -> Vec<Path> {
        let ([null, other], zero) = (self.fork(is_null, 1.0 - NOT_NULL), self.graph().integer(kind, 0));
        let other = self.along(other, |this| {
            let value = compute(this)?;
            this.push(value);
            Some(())
        });
        let null = self.push_along(null, zero);
        null.into_iter().chain(other).collect()
    }

    pub(super) fn new_instance(&mut self, class: &'static Class) -> Option<Value> {
        use brolga_classfile::Access;
        let is_plain = !class.access.intersects(Access::ABSTRACT | Access::INTERFACE);
        let object = if is_plain {
            self.initialize(class)?;
            self.with_exit(Op::Allocate(class), &[], Kind::Reference)
        } else {
            let class = self.class(class);
            fired!("builder/new of an abstract class");
            self.call_service(Service::Instantiate, &[class], Kind::Reference)?
        };
        self.graph()[object].stamp = Stamp::exact(class);
        Some(object)
    }

    pub(super) fn new_array(&mut self, class: &'static Class, length: Value) -> Option<Value> {
        let (zero, symbol) = (self.graph().int(0), self.class(class));
        let is_negative = self.emitter.compare(crate::ir::Comparison::Lt, length, zero);
        self.check(!is_negative, Service::NewArray, &[symbol, length])?;
        let array = self.with_exit(Op::Allocate(class), &[length], Kind::Reference);
        self.graph()[array].stamp = Stamp::exact(class);
        Some(array)
    }

    pub(super) fn new_multi_array(&mut self, class: &'static Class, dimensions: u8) -> Option<Value> {
        let mut operands: Values = (0..dimensions).map(|_| self.pop(Kind::Int)).collect();
        if let (&[columns, rows], Some(row)) = (&operands[..], class.component)
            && let Some(count @ 1..=MAX_INLINE_ROWS) = self.emitter.graph.as_integer(rows)
        {
            fired!("builder/matrix in line");
            let array = self.new_array(class, rows)?;
            for index in 0..count as i32 {
                let operands = [array, self.graph().int(index), self.new_array(row, columns)?];
                self.emit(Op::Store(Access::element(Kind::Reference)), &operands, Kind::Void);
            }
            return Some(array);
        }
        fired!("builder/matrix by the runtime");
        operands.push(self.emitter.constant(Constant::Class(class)));
        operands.reverse();
        let array = self.call_service(Service::NewMultiArray, &operands, Kind::Reference)?;
        self.graph()[array].stamp = Stamp::exact(class);
        Some(array)
    }
}
