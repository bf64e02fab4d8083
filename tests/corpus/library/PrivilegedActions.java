import java.security.*;
import javax.security.auth.Subject;

/** The context of a privileged action reaches the code below it, in the releases that still have one. */
public class PrivilegedActions {
    static final boolean HAS_CONTEXTS = Runtime.version().feature() < 23;

    @SuppressWarnings("removal")
    static Object current() throws Exception {
        return HAS_CONTEXTS ? Subject.getSubject(AccessController.getContext()) : Subject.class.getMethod("current").invoke(null);
    }

    @SuppressWarnings("removal")
    public static void main(String[] args) {
        Subject subject = new Subject();
        PrivilegedExceptionAction<Boolean> isSubject = () -> current() == subject;
        Check.show("outside", isSubject::run);
        Check.show("inside", () -> Subject.doAs(subject, isSubject));
        Check.show("cut off", () -> HAS_CONTEXTS && Subject.doAs(subject,
                (PrivilegedExceptionAction<Boolean>) () -> AccessController.doPrivileged(isSubject)));
    }
}

// Expected:
//|outside: false
//|inside: true
//|cut off: false
