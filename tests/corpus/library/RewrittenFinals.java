// flags: --add-opens=java.base/java.lang=ALL-UNNAMED --enable-native-access=ALL-UNNAMED
// modes: interpreted default eager
// unlike HotSpot: its compiled code goes on using the old values of the constants
import java.lang.reflect.Field;
import java.nio.file.Path;

/** Compiled code sees what JNI and reflection write to final fields. */
@SuppressWarnings("removal")
public class RewrittenFinals {
    record Cell(int value) {}

    static final int LIMIT = Integer.parseInt("1");
    static final Cell CELL = new Cell(2);
    static final Long BOX = new Long(3);
    static final Character LETTER = new Character('a');

    static native void set(Object holder, int value);
    static native void setLimit(int value);

    static long constants() {
        return 100 * LIMIT + 10 * CELL.value() + BOX;
    }

    static char letter() {
        return LETTER;
    }

    static int throughBox(int value) {
        Integer out = new Integer(-1);
        set(out, value);
        return out;
    }

    static int inLoop(Cell cell, int times) {
        int sum = 0;
        for (int i = 0; i < times; i++) {
            sum += cell.value();
            set(cell, i);
        }
        return sum;
    }

    static int reflectively(Field field, int value) throws Exception {
        Short out = new Short((short) -1);
        field.setShort(out, (short) value);
        return out;
    }

    static Field valueOf(Class<?> box) throws Exception {
        Field field = box.getDeclaredField("value");
        field.setAccessible(true);
        return field;
    }

    static void showConstants() {
        long first = constants();
        for (int i = 0; i < 10_000; i++) Check.same("constants", first, constants());
        System.out.println(first);
    }

    public static void main(String[] args) throws Exception {
        System.load(Path.of(System.getProperty("java.class.path"), "libRewrittenFinals.so").toAbsolutePath().toString());
        for (int i = 0; i < 100_000; i++) Check.same("letter", 'a', letter());
        valueOf(Character.class).setChar(LETTER, 'b');
        System.out.println(letter());
        showConstants();
        setLimit(4);
        showConstants();
        set(CELL, 5);
        showConstants();
        valueOf(Long.class).setLong(BOX, 6);
        showConstants();
        Field field = valueOf(Short.class);
        for (int i = 0; i < 10_000; i++) {
            Check.same("box", i, throughBox(i));
            Check.same("loop", i + 28, inLoop(new Cell(i), 9));
            Check.same("reflection", i, reflectively(field, i));
        }
    }
}

// Expected:
//|b
//|123
//|423
//|453
//|456
