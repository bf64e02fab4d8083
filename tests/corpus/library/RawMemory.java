// flags: -Dsun.misc.unsafe.memory.access=allow
import java.lang.reflect.Field;
import java.nio.*;
import java.util.*;
import sun.misc.Unsafe;

/** Unsafe, on and off the heap. */
public class RawMemory {
    static class Cell { byte b = -1; long j = 5; double d; Object o; static String shared = "static"; }
    static class Unused { static final int NUMBER = 7; static final String TEXT = "text"; static { System.out.println("initialised"); } }
    /** Libraries' stand-ins for AccessibleObject, whose fields reflection hides. */
    static class Flag { boolean override; }
    static class FlagAndCache { boolean override; Object cache; }

    public static void main(String[] args) throws Exception {
        Field instance = Unsafe.class.getDeclaredField("theUnsafe"), shared = Cell.class.getDeclaredField("shared");
        instance.setAccessible(true);
        Unsafe unsafe = (Unsafe) instance.get(null);
        long b = unsafe.objectFieldOffset(Cell.class.getDeclaredField("b")), j = unsafe.objectFieldOffset(Cell.class.getDeclaredField("j"));
        long d = unsafe.objectFieldOffset(Cell.class.getDeclaredField("d")), o = unsafe.objectFieldOffset(Cell.class.getDeclaredField("o"));
        Check.show("fields", () -> {
            Cell cell = new Cell();
            unsafe.putDoubleVolatile(cell, d, -0.5);
            return List.of(unsafe.getByte(cell, b), unsafe.compareAndSwapLong(cell, j, 4, 6), unsafe.getAndAddLong(cell, j, 1L << 40), cell.j, cell.d,
                    unsafe.compareAndSwapObject(cell, o, null, "new"), unsafe.getAndSetObject(cell, o, 1), cell.o);
        });
        Check.show("static", () -> unsafe.getObject(unsafe.staticFieldBase(shared), unsafe.staticFieldOffset(shared)));
        for (Field constant : List.of(Unused.class.getDeclaredField("NUMBER"), Unused.class.getDeclaredField("TEXT"))) {
            Object base = unsafe.staticFieldBase(constant);
            long offset = unsafe.staticFieldOffset(constant);
            Check.show("constant", () -> constant.getType() == int.class ? unsafe.getInt(base, offset) : unsafe.getObject(base, offset));
        }
        for (long offset : new long[] {unsafe.objectFieldOffset(Flag.class.getDeclaredField("override")),
                unsafe.objectFieldOffset(FlagAndCache.class.getDeclaredField("override")), 12}) {
            var closed = String.class.getDeclaredMethod("isLatin1");
            unsafe.putBoolean(closed, offset, true);
            Check.show("override", () -> closed.invoke("a"));
        }
        Check.showFailure("static as instance", () -> unsafe.objectFieldOffset(shared));
        Check.show("unconstructed", () -> ((Cell) unsafe.allocateInstance(Cell.class)).j);
        for (Class<?> type : List.of(List.class, int[].class, int.class, Class.class)) Check.show("allocate", () -> unsafe.allocateInstance(type));
        Check.show("throw", () -> { unsafe.throwException(new Exception("checked")); return null; });
        Check.show("native memory", () -> {
            long address = unsafe.allocateMemory(8);
            unsafe.setMemory(address, 8, (byte) 1);
            address = unsafe.reallocateMemory(address, 1 << 20);
            unsafe.putShort(address + 1, (short) -2);
            byte[] bytes = new byte[6];
            unsafe.copyMemory(null, address, bytes, Unsafe.ARRAY_BYTE_BASE_OFFSET + 1, 4);
            unsafe.freeMemory(address);
            return bytes;
        });
        Check.show("swapped copy", () -> {
            ByteBuffer buffer = ByteBuffer.allocateDirect(64).order(ByteOrder.BIG_ENDIAN);
            buffer.asIntBuffer().put(new int[] {1, 2, 3, 4, 5, 6, 7, 8});
            return Long.toHexString(buffer.order(ByteOrder.LITTLE_ENDIAN).getLong(8));
        });

        // An old object that alone refers to young ones.
        Cell old = new Cell();
        System.gc();
        for (int i = 0; i < 20_000; i++) {
            unsafe.compareAndSwapObject(old, o, old.o, new int[] {i});
            Check.same("young", i + 1000, new byte[1000].length + ((int[]) old.o)[0]);
        }
        unsafe.park(true, System.currentTimeMillis() - 1);
        unsafe.park(false, -1);
        unsafe.unpark(Thread.currentThread());
        unsafe.park(false, 0);
    }
}

// Expected:
//|fields: [-1, false, 5, 1099511627781, -0.5, true, new, 1]
//|static: static
//|constant: 7
//|constant: text
//|override: true
//|override: true
//|override: true
//|static as instance: java.lang.IllegalArgumentException
//|unconstructed: 0
//|allocate: java.lang.InstantiationException: java.util.List
//|allocate: java.lang.InstantiationException: [I
//|allocate: java.lang.InstantiationException
//|allocate: java.lang.IllegalAccessException: java.lang.Class
//|throw: java.lang.Exception: checked
//|native memory: [0, 1, -2, -1, 1, 0]
//|swapped copy: 400000003000000
