/** Two loaders whose code meets must not mean different classes by one name, whichever of them loads it first. */
public class LoaderConstraints {
    static final int PUBLIC = Assembler.PUBLIC, STATIC = Assembler.STATIC;

    static class Loader extends ClassLoader {
        Loader(ClassLoader parent) { super(parent); }

        Class<?> define(Assembler assembler) {
            byte[] bytes = assembler.bytes();
            return defineClass(null, bytes, 0, bytes.length);
        }
    }

    interface Meeting { Object meet(Loader child) throws Throwable; }

    static void attempt(String name, Meeting meeting) {
        for (String order : new String[] {"m", "pm", "mp", "pcm", "pmc", "cmp", "mpc", "mcp"}) {
            Loader parent = new Loader(null), child = new Loader(parent);
            parent.define(new Assembler(PUBLIC | Assembler.INTERFACE | Assembler.ABSTRACT, "Contract", "java/lang/Object")
                .method(PUBLIC | Assembler.ABSTRACT, "promised", "([LToken;)V", null));
            parent.define(new Assembler("Host").field(PUBLIC | STATIC, "token", "LToken;")
                .function("take", "(ILToken;)V", "return").method(PUBLIC, "give", "()LToken;", "aconst_null areturn"));
            String outcome = "fine";
            for (char step : order.toCharArray()) {
                try {
                    if (step == 'm') meeting.meet(child);
                    else (step == 'p' ? parent : child).define(new Assembler("Token"));
                } catch (Throwable thrown) {
                    outcome = step + " " + thrown.getClass().getName() + " " + thrown.getMessage().startsWith("loader constraint violation");
                    break;
                }
            }
            System.out.println(name + " " + order + ": " + outcome);
        }
    }

    static Meeting running(String code) {
        return child -> Assembler.call(child.define(new Assembler("Guest").function("run", "()V", code + " return")), "run");
    }

    static Meeting linking(Assembler guest) {
        return child -> Class.forName(child.define(guest).getName(), true, child);
    }

    public static void main(String[] args) {
        attempt("field", running("getstatic Host token LToken;"));
        attempt("call", running("iconst_0 aconst_null invokestatic Host take (ILToken;)V"));
        attempt("override", linking(new Assembler(PUBLIC, "Guest", "Host").method(PUBLIC, "give", "()LToken;", "aconst_null areturn")));
        attempt("implement", linking(new Assembler(PUBLIC, "Guest", "java/lang/Object", "Contract").method(PUBLIC, "promised", "([LToken;)V", "return")));
    }
}

// Expected:
//|field m: fine
//|field pm: fine
//|field mp: fine
//|field pcm: m java.lang.LinkageError true
//|field pmc: c java.lang.LinkageError true
//|field cmp: p java.lang.LinkageError true
//|field mpc: c java.lang.LinkageError true
//|field mcp: p java.lang.LinkageError true
//|call m: fine
//|call pm: fine
//|call mp: fine
//|call pcm: m java.lang.LinkageError true
//|call pmc: c java.lang.LinkageError true
//|call cmp: p java.lang.LinkageError true
//|call mpc: c java.lang.LinkageError true
//|call mcp: p java.lang.LinkageError true
//|override m: fine
//|override pm: fine
//|override mp: fine
//|override pcm: m java.lang.LinkageError true
//|override pmc: c java.lang.LinkageError true
//|override cmp: p java.lang.LinkageError true
//|override mpc: c java.lang.LinkageError true
//|override mcp: p java.lang.LinkageError true
//|implement m: fine
//|implement pm: fine
//|implement mp: fine
//|implement pcm: m java.lang.LinkageError true
//|implement pmc: c java.lang.LinkageError true
//|implement cmp: p java.lang.LinkageError true
//|implement mpc: c java.lang.LinkageError true
//|implement mcp: p java.lang.LinkageError true
