/** Adds up the areas of shapes of eight classes: a megamorphic call, for `brolga explain` to find. */
public class Shapes {
    interface Shape {
        double area();
    }

    record Circle(double radius) implements Shape {
        public double area() { return Math.PI * radius * radius; }
    }

    record Square(double side) implements Shape {
        public double area() { return side * side; }
    }

    record Rectangle(float width, float height, boolean isFilled) implements Shape {
        public double area() { return width * height; }
    }

    record Triangle(double base, double height) implements Shape {
        public double area() { return base * height / 2; }
    }

    record Ellipse(double major, double minor) implements Shape {
        public double area() { return Math.PI * major * minor; }
    }

    record Ring(double outer, double inner) implements Shape {
        public double area() { return Math.PI * (outer * outer - inner * inner); }
    }

    record Kite(double across, double along) implements Shape {
        public double area() { return across * along / 2; }
    }

    record Hexagon(double side) implements Shape {
        public double area() { return 2.598 * side * side; }
    }

    static Shape[] make(int count, int kinds) {
        Shape[] shapes = new Shape[count];
        for (int i = 0; i < count; i++) {
            shapes[i] = switch (i % kinds) {
                case 0 -> new Circle(i);
                case 1 -> new Square(i);
                case 2 -> new Rectangle(i, 2, true);
                case 3 -> new Triangle(i, 3);
                case 4 -> new Ellipse(i, 4);
                case 5 -> new Ring(i, 5);
                case 6 -> new Kite(i, 6);
                default -> new Hexagon(i);
            };
        }
        return shapes;
    }

    static double total(Shape[] shapes) {
        double sum = 0;
        for (Shape shape : shapes) {
            sum += shape.area();
        }
        return sum;
    }

    public static void main(String[] args) {
        int rounds = args.length > 0 ? Integer.parseInt(args[0]) : 2000;
        double sum = 0;
        for (int round = 0; round < rounds; round++) {
            // The first rounds have only circles, so the first compiled code is deoptimised.
            Shape[] shapes = make(10_000, round < rounds / 10 ? 1 : 8);
            for (int pass = 0; pass < 10; pass++) sum += total(shapes);
        }
        System.out.println(sum);
    }
}
