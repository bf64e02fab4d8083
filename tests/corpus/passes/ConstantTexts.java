// pass: intrinsics
// modes: default eager
// graph: keyword gains Shl
// graph: keyword lacks Leaf
// graph: pair gains TrailingZeros
import java.util.*;

/** Texts that are compared with each other and with constants of each length, and that differ from them in any one place. */
public class ConstantTexts {
    static final String LONGEST = "the quick brown fox jumps over the d\u00f6g";

    static int keyword(String text) {
        return (text.equals("") ? 1 : 0) | (text.equals("t") ? 2 : 0) | ("the qui".equals(text) ? 4 : 0)
            | (text.equals("the quic") ? 8 : 0) | (text.equals("the quick") ? 16 : 0)
            | (text.equals("the quick brown fox jum") ? 32 : 0) | ("the quick brown fox jumps over t".equals(text) ? 64 : 0);
    }

    static int command(String text) {
        return switch (text) {
            case "the" -> 1;
            case "uIe" -> 2;
            case "\u0174he" -> 3;
            case "the quick brown fox jumps over th" -> 4;
            default -> 0;
        };
    }

    static int pair(String a, String b) {
        return a.compareTo(b) * 2 + (a.equals(b) ? 1 : 0);
    }

    public static void main(String[] args) {
        List<String> texts = new ArrayList<>();
        for (int length = 0; length <= LONGEST.length(); length++) {
            for (int changed = 0; changed <= length; changed++) {
                char[] letters = LONGEST.substring(0, length).toCharArray();
                if (changed < length) letters[changed] ^= length % 3 == 0 && changed == 0 ? 0x100 : 0x80;
                texts.add(new String(letters));
            }
        }
        long digest = 0;
        for (String a : texts.subList(0, 250)) for (String b : texts.subList(0, 250)) digest = digest * 31 + pair(a, new String(b.toCharArray()));
        System.out.println("pair: " + digest);
        for (int round = 0; round < 2; round++) {
            Warm.up("keyword", n -> keyword(texts.get(n % texts.size())));
            Warm.up("command", n -> command(texts.get(n % texts.size())));
        }
    }
}

// Expected:
//|pair: -2779700632807973864
//|keyword: 465466682080554148
//|command: 4577471761119098472
//|keyword: 465466682080554148
//|command: 4577471761119098472
