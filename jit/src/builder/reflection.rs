//! The intrinsics that ask about classes, or make objects of a class that is given at run time.

use brolga_classfile::Kind;
use brolga_runtime::known::known;
use brolga_runtime::method_area::{MethodFlags, Shape};
use brolga_runtime::{Class, Method};

use super::Builder;
use super::paths::Path;
use crate::ir::{Access, Comparison, Fence, Op, Order, Stamp, Test, Value};

/// An object with more fields is cloned by the runtime.
const MAX_FIELDS: usize = 24;

impl Builder<'_> {
    /// A native method of `Class`, `Array` or `Reflection`, as for [`Self::intrinsic`].
    pub(super) fn reflect(&mut self, name: &[u8], args: &[Value]) -> Option<Vec<Path>> {
        let known_class = args.first().and_then(|&mirror| self.oracle.mirrored(self.emitter.graph.as_object(mirror)?));
        let value = match name {
            b"isInstance" => {
                fired!("intrinsic/isInstance");
                let (class, is_null) = (self.mirrored(args[0]), self.emitter.is_zero(args[1]));
                return Some(
                    self.push_unless_null(is_null, Kind::Int, |this| Some(this.is_instance(args[1], class).condition)),
                );
            }
            b"getSuperclass" => {
                fired!("intrinsic/getSuperclass");
                return Some(self.superclass(args[0]));
            }
            b"isAssignableFrom" if self.may_speculate() => {
                fired!("intrinsic/isAssignableFrom");
                self.speculate_not_null(args[1]).map(|other| {
                    let classes = [other, args[0]].map(|mirror| self.mirrored(mirror));
                    self.emit(Op::IsSubtype, &classes, Kind::Int)
                })
            }
            b"isInterface" => {
                fired!("intrinsic/isInterface");
                Some(self.ask_mirror(Op::IsInterface, args[0]))
            }
            b"isArray" => {
                fired!("intrinsic/isArray");
                let (component, zero) = (self.ask_mirror(Op::ComponentOf, args[0]), self.graph().int(0));
                Some(self.emit(Op::Compare(Comparison::Lt), &[zero, component], Kind::Int))
            }
            b"isPrimitive" => {
                fired!("intrinsic/isPrimitive");
                Some(self.is_primitive(args[0]).condition)
            }
            b"getLength" if self.may_speculate() => {
                fired!("intrinsic/getLength");
                self.speculate_not_null(args[0]).and_then(|array| {
                    let class = self.class_of(array);
                    let component = self.emit(Op::ComponentOf, &[class], Kind::Int);
                    self.speculate_not_null(component).map(|_| self.emit(Op::Length, &[array], Kind::Int))
                })
            }
            b"newArray" if self.may_speculate() => {
                let class = match known_class {
                    Some(component) => Some(self.oracle.array_of(component)?),
                    None => None,
                };
                self.new_array_of(class, args[0], args[1])
            }
            b"getCallerClass" => {
                let (asking, callers) = self.activations.split_last()?;
                if !asking.method.flags.contains(MethodFlags::CALLER_SENSITIVE) {
                    return None;
                }
                let caller =
                    callers.iter().map(|activation| activation.method).rfind(|method| !method.is_intermediary())?;
                fired!("intrinsic/getCallerClass");
                Some(self.mirror(caller.class()))
            }
            _ => return None,
        };
        Some(self.ending_with(value))
    }

    /// The path with the result pushed, unless it has ended.
    fn ending_with(&mut self, result: Option<Value>) -> Vec<Path> {
        result.map_or_else(Vec::new, |value| self.returning(value, self.emitter.graph[value].kind))
    }

    fn mirrored(&mut self, mirror: Value) -> Value {
        self.emit(Op::Mirrored, &[mirror], Kind::Int)
    }

    fn ask_mirror(&mut self, op: Op, mirror: Value) -> Value {
        let class = self.mirrored(mirror);
        self.emit(op, &[class], Kind::Int)
    }

    fn speculate_not_null(&mut self, value: Value) -> Option<Value> {
        let is_null = self.emitter.is_zero(value);
        self.speculate(!is_null)?;
        Some(value)
    }

    /// Every other type is a subtype of `Object`.
    fn is_primitive(&mut self, mirror: Value) -> Test {
        let (class, object, zero) = (self.mirrored(mirror), self.class(known().object), self.graph().int(0));
        let is_reference = self.emit(Op::IsSubtype, &[class, object], Kind::Int);
        Test::is(self.emit(Op::Compare(Comparison::Eq), &[is_reference, zero], Kind::Int))
    }

    fn superclass(&mut self, mirror: Value) -> Vec<Path> {
        let (superclass, is_interface) =
            (self.ask_mirror(Op::SuperclassOf, mirror), self.ask_mirror(Op::IsInterface, mirror));
        let none = self.graph().int(0);
        let superclass = self.emit(Op::Select, &[is_interface, none, superclass], Kind::Int);
        let has_none = self.emitter.is_zero(superclass);
        self.push_unless_null(has_none, Kind::Reference, |this| {
            Some(this.emit(Op::MirrorOf, &[superclass], Kind::Reference))
        })
    }

    /// `class` is the array's, if it is known.
    fn new_array_of(&mut self, class: Option<&'static Class>, component: Value, length: Value) -> Option<Value> {
        let zero = self.graph().int(0);
        let is_negative = self.emitter.compare(Comparison::Lt, length, zero);
        self.speculate(!is_negative)?;
        if let Some(class) = class {
            fired!("intrinsic/newArray of a constant class");
            return self.new_array(class, length);
        }
        let is_primitive = self.speculate_not_null(component).map(|component| self.is_primitive(component))?;
        self.speculate(self.emitter.canonical(!is_primitive))?;
        fired!("intrinsic/newArray of a variable class");
        let class = self.ask_mirror(Op::ArrayOf, component);
        self.speculate_not_null(class).map(|class| self.new_reference_array(class, length))
    }

    /// The length is not negative.
    fn new_reference_array(&mut self, class: Value, length: Value) -> Value {
        let objects = known().array(Kind::Reference);
        let array = self.with_exit(Op::Allocate(objects), &[length, class], Kind::Reference);
        self.graph()[array].stamp = Stamp::declared(Some(objects)).and(Stamp::NOT_NULL);
        array
    }

    /// `Object.clone`, as for [`Self::intrinsic`].
    pub(super) fn clone_object(&mut self, method: &'static Method, object: Value) -> Option<Vec<Path>> {
        let stamp = self.emitter.stamp(object);
        let class = stamp.class?;
        let is_cloneable = class.is_subtype_of(known().cloneable);
        let is_plain = || {
            class.shape == Shape::Instance && class.parts(0).len() <= MAX_FIELDS && self.oracle.is_initialized(class)
        };
        if let Some(kind) = class.element_kind() {
            let length = self.emit(Op::Length, &[object], Kind::Int);
            return Some(self.unless_long(kind, length, method, &[object], |this| {
                let copy = this.clone_array(stamp.exact_class(), kind, object);
                Some(this.ending_with(copy))
            }));
        }
        if !is_cloneable || !is_plain() || class.has_finalizer || !stamp.is_exact && !self.may_speculate() {
            return None;
        }
        let copy = self.clone_instance(class, object);
        Some(self.ending_with(copy))
    }

    fn clone_array(&mut self, class: Option<&'static Class>, kind: Kind, array: Value) -> Option<Value> {
        let (length, zero) = (self.emit(Op::Length, &[array], Kind::Int), self.graph().int(0));
        let copy = match class {
            Some(class) => {
                fired!("intrinsic/clone of an array of a known class");
                self.new_array(class, length)?
            }
            None => {
                fired!("intrinsic/clone of an array of references");
                Some(self.class_of(array)).map(|class| self.new_reference_array(class, length))?
            }
        };
        self.copy_elements(kind, &[array, zero, copy, zero, length]);
        Some(copy)
    }

    /// Speculates that the object is of no subclass.
    fn clone_instance(&mut self, class: &'static Class, object: Value) -> Option<Value> {
        fired!("intrinsic/clone of an instance");
        let is_exact = self.has_class(object, class);
        self.speculate(is_exact)?;
        let copy = self.new_instance(class)?;
        for field in class.instance_fields() {
            let value = self.load_field(object, field);
            self.emit(Op::Store(Access { order: Order::Plain, ..Access::field(field) }), &[copy, value], Kind::Void);
        }
        self.emit(Op::Fence(Fence::Publish), &[], Kind::Void);
        Some(copy)
    }
}
