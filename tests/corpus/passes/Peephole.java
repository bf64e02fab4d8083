// pass: peephole
// modes: default eager
// graph: second has if null in code
// graph: second lacks test in code
// graph: tolerant lacks if null in code
// graph: make has [r15+ in code
// graph: make lacks ,r15 in code
// graph: area lacks lea in code
// graph: signs has movsx in code
// graph: signs lacks movzx in code
// graph: decode has jmp r in code

/** Tests for null that become faults, operands that are folded in, and tables and constants that move. */
public class Peephole {
    static class Link {
        Link next;
        int value;
    }

    interface Shape { int area(); }

    record Square(int area) implements Shape {}

    static int second(Link link) {
        return link.next.value;
    }

    static int tolerant(Link link) {
        return link == null ? -1 : link.value;
    }

    static Link make() {
        return new Link();
    }

    static int area(Shape shape) {
        return shape.area();
    }

    static int signs(byte[] bytes, int index) {
        return bytes[index];
    }

    static double decode(int code, double x) {
        switch (code) {
            case 0: return x * 0.37;
            case 1: return -x;
            case 2: return Math.abs(x - 9.25);
            case 3: return x / 7.5;
            case 4: return x + 1e9;
            default: return 0;
        }
    }

    public static void main(String[] args) {
        Link link = new Link();
        link.next = link;
        byte[] bytes = {-128, -1, 0, 127};
        Warm.up("second", n -> { link.value = n; return second(link); });
        Warm.up("tolerant", n -> tolerant(n % 3 == 0 ? null : link));
        Warm.up("make", n -> make().value + n);
        Warm.up("area", n -> area(new Square(n)));
        Warm.up("signs", n -> signs(bytes, n & 3));
        Warm.up("decode", n -> Double.doubleToLongBits(decode(n % 6, n)));
        link.next = null;
        try {
            second(link);
        } catch (NullPointerException e) {
            System.out.println(e.getStackTrace()[0]);
        }
    }
}

// Expected:
//|second: -8533519100157989412
//|tolerant: 7566525143927723136
//|make: -8533519100157989412
//|area: -8533519100157989412
//|signs: -6729992266990778716
//|decode: -1063778338089557629
//|Peephole.second(Peephole.java:25)
