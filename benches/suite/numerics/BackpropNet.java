import java.util.Random;

/** A small sigmoid network trained by backpropagation; size = epochs. */
public class BackpropNet implements Workload {
    static class Layer {
        double[][] w;
        double[] bias, input, output;

        Layer(int in, int out, Random rnd) {
            w = new double[out][in]; bias = new double[out]; output = new double[out];
            for (double[] row : w) for (int i = 0; i < in; i++) row[i] = (rnd.nextDouble() - 0.5) * 0.5;
        }

        double[] forward(double[] x) {
            input = x;
            for (int o = 0; o < output.length; o++) {
                double sum = bias[o];
                for (int i = 0; i < x.length; i++) sum += w[o][i] * x[i];
                output[o] = 1 / (1 + Math.exp(-sum));
            }
            return output;
        }

        double[] backward(double[] error, double rate) {
            double[] back = new double[input.length];
            for (int o = 0; o < output.length; o++) {
                double delta = error[o] * output[o] * (1 - output[o]);
                for (int i = 0; i < input.length; i++) {
                    back[i] += delta * w[o][i];
                    w[o][i] -= rate * delta * input[i];
                }
                bias[o] -= rate * delta;
            }
            return back;
        }
    }

    public long run(int size) {
        Random rnd = new Random(9);
        Layer[] net = {new Layer(100, 64, rnd), new Layer(64, 32, rnd), new Layer(32, 10, rnd)};
        double[][] samples = new double[300][100];
        for (int s = 0; s < samples.length; s++)
            for (int i = 0; i < 100; i++) samples[s][i] = rnd.nextDouble() * 0.5 + (i / 10 == s % 10 ? 0.5 : 0);
        for (int epoch = 0; epoch < size; epoch++) {
            for (int s = 0; s < samples.length; s++) {
                double[] a = samples[s];
                for (Layer layer : net) a = layer.forward(a);
                double[] error = a.clone();
                error[s % 10] -= 1;
                for (int l = net.length - 1; l >= 0; l--) error = net[l].backward(error, 0.1);
            }
        }
        long h = 0;
        for (Layer layer : net) for (double[] row : layer.w) for (double v : row) h = h * 31 + Math.round(v * 1e5);
        return h;
    }
}
