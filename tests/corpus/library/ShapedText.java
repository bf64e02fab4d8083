// flags: -Djava.awt.headless=true
// modes: default
import java.awt.Font;
import java.awt.font.*;

/** Text that needs shaping can be laid out wherever plain text can. A machine without fonts has neither. */
public class ShapedText {
    static boolean hasWidth(String text) {
        try {
            var context = new FontRenderContext(null, false, false);
            return new Font(Font.DIALOG, Font.PLAIN, 12).getStringBounds(text, context).getWidth() > 0;
        } catch (RuntimeException | Error failure) {
            return false;
        }
    }

    public static void main(String[] args) {
        // The library keeps a list of the fonts there.
        System.setProperty("user.home", Child.FOLDER.toString());
        System.out.println(hasWidth("plain") == hasWidth("\u05e9\u05dc\u05d5\u05dd"));
    }
}

// Expected:
//|true
