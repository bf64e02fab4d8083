public class Derived extends Base {
    static {
        System.out.println("initialising Derived");
    }
}
