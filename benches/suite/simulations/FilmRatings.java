import java.util.Random;

/** A recommender: matrix factorisation by stochastic gradient descent; size = epochs. */
public class FilmRatings implements Workload {
    record Rating(int user, int film, float stars) {}

    int users = 900, films = 1600, factors = 40;
    float rate = 0.005f, decay = 0.02f;
    float[][] taste, traits;
    float[] userBias, filmBias;

    float predict(int user, int film) {
        float sum = 3 + userBias[user] + filmBias[film];
        for (int k = 0; k < factors; k++) sum += taste[user][k] * traits[film][k];
        return sum;
    }

    float[][] randomMatrix(int rows, Random random) {
        float[][] m = new float[rows][factors];
        for (float[] row : m)
            for (int k = 0; k < row.length; k++) row[k] = (random.nextFloat() - 0.5f) * 0.2f;
        return m;
    }

    public long run(int size) {
        Random random = new Random(2006);
        Rating[] ratings = new Rating[60000];
        for (int i = 0; i < ratings.length; i++) {
            int u = random.nextInt(users), f = random.nextInt(films);
            ratings[i] = new Rating(u, f, 1 + (u % 7) * (f % 5) % 4 + random.nextInt(2));
        }
        taste = randomMatrix(users, random);
        traits = randomMatrix(films, random);
        userBias = new float[users];
        filmBias = new float[films];
        long h = 0;
        for (int epoch = 0; epoch < size; epoch++) {
            double loss = 0;
            for (Rating r : ratings) {
                int u = r.user(), f = r.film();
                float error = r.stars() - predict(u, f);
                loss += error * error;
                userBias[u] += rate * (error - decay * userBias[u]);
                filmBias[f] += rate * (error - decay * filmBias[f]);
                for (int k = 0; k < factors; k++) {
                    float p = taste[u][k], q = traits[f][k];
                    taste[u][k] += rate * (error * q - decay * p);
                    traits[f][k] += rate * (error * p - decay * q);
                }
            }
            h = h * 31 + Double.doubleToLongBits(Math.sqrt(loss / ratings.length));
        }
        return h;
    }
}
