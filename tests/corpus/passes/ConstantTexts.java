// pass: intrinsics
// modes: default eager
// graph: keyword gains Shl
// graph: keyword lacks Leaf
// graph: pair gains TrailingZeros
// graph: vowel gains TrailingZeros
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

    static int vowel(char letter) {
        return "aeiou".indexOf(letter);
    }

    static int place(String text, int letter, int from) {
        return text.indexOf(letter) * 64 + text.indexOf(letter, from);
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
        Warm.up("vowel", n -> vowel((char) (n % 400)));
        for (String text : texts.subList(0, 250)) for (int letter = -1; letter < 400; letter++) digest = digest * 31 + place(text, letter, letter % 3);
        System.out.println("place: " + digest);
        for (int round = 0; round < 2; round++) {
            Warm.up("keyword", n -> keyword(texts.get(n % texts.size())));
            Warm.up("command", n -> command(texts.get(n % texts.size())));
        }
    }
}

// Expected:
//|pair: -2779700632807973864
//|vowel: -5510634274605355272
//|place: -2680014115127940084
//|keyword: 465466682080554148
//|command: 4577471761119098472
//|keyword: 465466682080554148
//|command: 4577471761119098472
