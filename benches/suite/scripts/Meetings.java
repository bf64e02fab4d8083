import java.time.*;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoUnit;
import java.time.temporal.TemporalAdjusters;
import java.util.List;

/** Lists a year's monthly meetings in three time zones. */
public class Meetings {
    public static void main(String[] args) {
        DateTimeFormatter format = DateTimeFormatter.ofPattern("dd/MM HH:mm xxx");
        List<ZoneId> offices = List.of(ZoneId.of("America/New_York"), ZoneId.of("Australia/Sydney"));
        LocalDate release = LocalDate.parse("2024-12-20");
        for (Month month : Month.values()) {
            LocalDate day = LocalDate.of(2024, month, 1).with(TemporalAdjusters.dayOfWeekInMonth(2, DayOfWeek.TUESDAY));
            ZonedDateTime start = day.atTime(14, 30).atZone(ZoneId.of("Europe/Berlin"));
            StringBuilder line = new StringBuilder(format.format(start));
            for (ZoneId office : offices) line.append(" | ").append(format.format(start.withZoneSameInstant(office)));
            System.out.println(line + " | " + ChronoUnit.WEEKS.between(day, release) + " weeks to the release");
        }
    }
}
