public class User implements Runnable {
    private static final String TEN = "0123456789", HUNDRED = TEN + TEN + TEN + TEN + TEN + TEN + TEN + TEN + TEN + TEN;
    private static final String THOUSAND = HUNDRED + HUNDRED + HUNDRED + HUNDRED + HUNDRED + HUNDRED + HUNDRED + HUNDRED + HUNDRED + HUNDRED;
    /** Makes the class file large enough for its verdict to be saved. */
    static final String BALLAST = THOUSAND + THOUSAND + THOUSAND + THOUSAND + THOUSAND + THOUSAND + THOUSAND + THOUSAND;

    static {
        System.out.println("initialising User");
    }

    static Base make() {
        return new Derived();
    }

    @Override
    public void run() {
        Runnable lambda = () -> System.out.println("made " + make().getClass());
        lambda.run();
    }
}

class Base {
    static {
        System.out.println("initialising Base");
    }
}

class Bass {}
