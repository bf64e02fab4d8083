import java.math.*;
import java.text.NumberFormat;
import java.util.Locale;

/** Prints a loan's repayments year by year, in exact decimals formatted as currency. */
public class Mortgage {
    public static void main(String[] args) {
        int years = 25;
        BigDecimal balance = new BigDecimal("340000.00");
        BigDecimal rate = new BigDecimal("0.0525").divide(BigDecimal.valueOf(12), MathContext.DECIMAL64);
        BigDecimal growth = BigDecimal.ONE.add(rate).pow(years * 12, MathContext.DECIMAL128);
        BigDecimal payment =
            balance.multiply(rate).multiply(growth).divide(growth.subtract(BigDecimal.ONE), 2, RoundingMode.UP);
        NumberFormat dollars = NumberFormat.getCurrencyInstance(Locale.US);
        System.out.println("monthly payment " + dollars.format(payment));
        for (int year = 1; year <= years; year++) {
            BigDecimal paid = BigDecimal.ZERO;
            for (int month = 0; month < 12; month++) {
                BigDecimal interest = balance.multiply(rate).setScale(2, RoundingMode.HALF_EVEN);
                paid = paid.add(interest);
                balance = balance.add(interest).subtract(payment).max(BigDecimal.ZERO);
            }
            System.out.printf(Locale.US, "%2d %12s %13s%n", year, dollars.format(paid), dollars.format(balance));
        }
    }
}
