//! The class `Raw`, which has what programs need to reach memory through `Unsafe`.

use crate::fuzz::generator::types::{self, ELEMENTS, OBJECT, UNSAFE};

/// Pushes a constant of `Unsafe` as a `long`, which it is only in later releases.
fn constant(name: &str) -> String {
    format!(
        "push {UNSAFE}.class, push \"{name}\"
         invokevirtual java/lang/Class.getField(Ljava/lang/String;)Ljava/lang/reflect/Field;
         push null, invokevirtual java/lang/reflect/Field.getLong({OBJECT})J"
    )
}

pub fn listing() -> String {
    let (mut fields, mut initializer) = (String::new(), String::new());
    for element in ELEMENTS.into_iter().chain([OBJECT]) {
        let array = types::keyword(element).to_uppercase();
        for (field, name) in [("base", "BASE_OFFSET"), ("scale", "INDEX_SCALE")] {
            let field = format!("{field}{}:J", types::box_name(element));
            fields += &format!("field static final {field}\n");
            initializer += &format!("{}, putstatic Raw.{field}\n", constant(&format!("ARRAY_{array}_{name}")));
        }
    }
    format!("class Raw\nfield static litter:{OBJECT}\n{fields}method static <clinit>()V\n{initializer}return")
}
