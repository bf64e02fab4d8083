// pass: intrinsics
// unlike HotSpot: only its graphs are checked, since the warning names a path
// modes: none
// graph: offHeap loses Call
// graph: offHeap loses Volatile
// graph: flags loses Call
// graph: copy loses Call
// graph: fill loses Call
import sun.misc.Unsafe;

/** `sun.misc.Unsafe` calls nothing, also where it has to test whether it has warned. */
public class UnsafeAccesses {
    static final Unsafe UNSAFE = unsafe();
    static final long BASE = Unsafe.ARRAY_BYTE_BASE_OFFSET;

    static Unsafe unsafe() {
        try {
            var field = Unsafe.class.getDeclaredField("theUnsafe");
            field.setAccessible(true);
            return (Unsafe) field.get(null);
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    static long offHeap(long address, int n) {
        UNSAFE.putLong(address, UNSAFE.getLong(address) + n);
        return UNSAFE.getInt(address);
    }

    static int flags(byte[] bytes, int n) {
        bytes[0] = (byte) n;
        return UNSAFE.getBoolean(bytes, BASE) ? 1 : 0;
    }

    static long copy(long address, byte[] bytes, int n) {
        UNSAFE.copyMemory(null, address, bytes, BASE, 1 + n % 8);
        return bytes[0];
    }

    static long fill(long address, int n) {
        UNSAFE.setMemory(address, 1 + n % 8, (byte) n);
        return UNSAFE.getLong(address);
    }

    public static void main(String[] args) {
        long address = UNSAFE.allocateMemory(8);
        byte[] bytes = new byte[8];
        UNSAFE.putLong(address, 0);
        Warm.up("offHeap", n -> offHeap(address, n));
        Warm.up("flags", n -> flags(bytes, n));
        Warm.up("copy", n -> copy(address, bytes, n));
        Warm.up("fill", n -> fill(address, n));
    }
}
