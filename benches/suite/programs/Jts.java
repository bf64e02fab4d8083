import java.util.*;
import org.locationtech.jts.geom.*;
import org.locationtech.jts.index.strtree.STRtree;
import org.locationtech.jts.operation.union.UnaryUnionOp;
import org.locationtech.jts.simplify.TopologyPreservingSimplifier;
import org.locationtech.jts.triangulate.VoronoiDiagramBuilder;

/** Divides a map into parcels, widens roads across it and finds how much land each road takes. */
public class Jts implements Workload {
    private final GeometryFactory factory = new GeometryFactory();

    public long run(int size) {
        Random random = new Random(109);
        double side = 400 * Math.sqrt(size);
        List<Coordinate> farms = new ArrayList<>();
        for (int i = 0; i < size * 30; i++) {
            farms.add(new Coordinate(random.nextDouble() * side, random.nextDouble() * side));
        }
        VoronoiDiagramBuilder voronoi = new VoronoiDiagramBuilder();
        voronoi.setSites(farms);
        Geometry parcels = voronoi.getDiagram(factory);
        STRtree index = new STRtree();
        for (int i = 0; i < parcels.getNumGeometries(); i++) {
            index.insert(parcels.getGeometryN(i).getEnvelopeInternal(), parcels.getGeometryN(i));
        }

        long hash = 0;
        List<Geometry> roads = new ArrayList<>();
        for (int i = 0; i < size; i++) {
            Geometry road = route(farms.get(i), random).buffer(6);
            roads.add(road);
            for (Object found : index.query(road.getEnvelopeInternal())) {
                Geometry parcel = (Geometry) found;
                if (parcel.intersects(road)) hash += Math.round(parcel.intersection(road).getArea());
            }
        }
        Geometry network = TopologyPreservingSimplifier.simplify(UnaryUnionOp.union(roads), 1);
        return (hash * 31 + network.getNumPoints()) * 31 + Math.round(network.getLength());
    }

    private LineString route(Coordinate start, Random random) {
        Coordinate[] points = new Coordinate[30];
        points[0] = start;
        double dx = random.nextDouble() * 40 - 20, dy = random.nextDouble() * 40 - 20;
        for (int i = 1; i < points.length; i++) {
            dx = 0.9 * dx + random.nextDouble() * 20 - 10;
            dy = 0.9 * dy + random.nextDouble() * 20 - 10;
            points[i] = new Coordinate(points[i - 1].x + dx, points[i - 1].y + dy);
        }
        return factory.createLineString(points);
    }
}
