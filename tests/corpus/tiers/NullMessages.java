/** The descriptive message of a NullPointerException, for each action and each source of the null. */
public class NullMessages {
    static NullMessages shared;
    NullMessages next;
    long count;
    int[] ints;
    Object[][] grid = new Object[2][];

    static NullMessages none(int[] unused, String more) { return null; }

    static Object fail(int kind, NullMessages object, NullMessages absent, int index) throws Exception {
        switch (kind) {
            case 0: return absent.count;
            case 1: return object.next.count = 1;
            case 2: return shared.next;
            case 3: return object.ints.length;
            case 4: return object.ints[index];
            case 5: return object.grid[index][0] = "x";
            case 6: return object.grid[1][index];
            case 7: return none(null, "").equals(object);
            case 8: synchronized (absent) { return 0; }
            case 9: throw (Exception) (Object) absent;
            case 10: return ((Comparable<String>) (Object) absent).compareTo("");
            case 11: return (index > 0 ? absent : shared).count;
            case 12: return (int) (Integer) (Object) absent;
            case 13: return (new String[1])[0].length();
            case 14: return (index > 0 ? object.grid : null)[index + 0].length;
            case 15: return (new Object[1][1][1][1][1][1])[0][0][0][0][0][0].hashCode();
            default: throw new NullPointerException();
        }
    }

    public static void main(String[] args) {
        for (int i = 0; i <= 16; i++) {
            int kind = i;
            Check.show("kind " + kind, () -> fail(kind, new NullMessages(), null, 1));
        }
    }
}

// Expected:
//|kind 0: java.lang.NullPointerException: Cannot read field "count" because "absent" is null
//|kind 1: java.lang.NullPointerException: Cannot assign field "count" because "object.next" is null
//|kind 2: java.lang.NullPointerException: Cannot read field "next" because "NullMessages.shared" is null
//|kind 3: java.lang.NullPointerException: Cannot read the array length because "object.ints" is null
//|kind 4: java.lang.NullPointerException: Cannot load from int array because "object.ints" is null
//|kind 5: java.lang.NullPointerException: Cannot store to object array because "object.grid[index]" is null
//|kind 6: java.lang.NullPointerException: Cannot load from object array because "object.grid[1]" is null
//|kind 7: java.lang.NullPointerException: Cannot invoke "Object.equals(Object)" because the return value of "NullMessages.none(int[], String)" is null
//|kind 8: java.lang.NullPointerException: Cannot enter synchronized block because "absent" is null
//|kind 9: java.lang.NullPointerException: Cannot throw exception because "absent" is null
//|kind 10: java.lang.NullPointerException: Cannot invoke "java.lang.Comparable.compareTo(Object)" because "absent" is null
//|kind 11: java.lang.NullPointerException: Cannot read field "count"
//|kind 12: java.lang.NullPointerException: Cannot invoke "java.lang.Integer.intValue()" because "absent" is null
//|kind 13: java.lang.NullPointerException: Cannot invoke "String.length()" because "<array>[0]" is null
//|kind 14: java.lang.NullPointerException: Cannot read the array length because "<array>[...]" is null
//|kind 15: java.lang.NullPointerException: Cannot invoke "Object.hashCode()" because "<array>[0][0][0][0][0]" is null
//|kind 16: java.lang.NullPointerException
