import java.util.Random;
import javax.vecmath.Matrix4f;
import javax.vecmath.Point3f;
import javax.vecmath.Quat4f;
import javax.vecmath.Vector3f;

/** Vecmath's Matrix4f.transform over the points of a model; size = frames. */
public class VecmathTransform implements Workload {
    public long run(int size) {
        Random random = new Random(5);
        Point3f[] model = new Point3f[10000], world = new Point3f[model.length];
        for (int i = 0; i < model.length; i++) {
            model[i] = new Point3f(random.nextFloat(), random.nextFloat(), random.nextFloat());
            world[i] = new Point3f();
        }
        long h = 0;
        for (int frame = 0; frame < size; frame++) {
            Matrix4f pose = new Matrix4f(new Quat4f(0.2f, frame * 0.001f, 0.1f, 1), new Vector3f(frame * 0.01f, 0, -5), 1.5f);
            for (int i = 0; i < model.length; i++) pose.transform(model[i], world[i]);
            h = h * 31 + world[frame % world.length].hashCode();
        }
        return h;
    }
}
