/** Adds up the areas of shapes of four classes: a megamorphic call, for `brolga explain` to find. */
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

    static Shape[] make(int count, int kinds) {
        Shape[] shapes = new Shape[count];
        for (int i = 0; i < count; i++) {
            shapes[i] = switch (i % kinds) {
                case 0 -> new Circle(i);
                case 1 -> new Square(i);
                case 2 -> new Rectangle(i, 2, true);
                default -> new Triangle(i, 3);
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
            Shape[] shapes = make(10_000, round < rounds / 10 ? 1 : 4);
            for (int pass = 0; pass < 10; pass++) sum += total(shapes);
        }
        System.out.println(sum);
    }
}
