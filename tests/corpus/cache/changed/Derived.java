public class Derived extends Bass {
    static {
        System.out.println("initialising Derived");
    }
}
