"""The data of collision detection: what is constant in a scene, what each world has, and the work of one query."""

from torsor.compiler.notation import Buffer, Constant, Record, Separate, Span, Unmasked
from torsor.compiler.scalar import Truth
from torsor.spatial.vectors import Mat3, Vec3

PLANE, SPHERE, CAPSULE, BOX, CYLINDER, HULL, ELLIPSOID = range(7)
TRIANGLE = 7  # one of a terrain's. The columns of its `rotation` are its corners, and `half` is its normal
HEIGHT_FIELD, TRIANGLES = 8, 9  # the terrains, which are fixed and need not be convex
AS_USUAL, NEVER, ALWAYS = range(3)  # whether two kinds of collider collide


class Solid(Record):
    """A convex shape in a pose. It is a core and a skin: a sphere's core is a point and a capsule's a segment."""

    kind: int
    radius: float
    half: Vec3  # half the edges of its bounding box in its own axes
    hull: int  # where its entries begin in `Hulls.starts`; or its place in `Terrains.items`
    size: float  # its least thickness; infinite for a plane or a terrain
    reach: float  # the radius of a ball about `position` that holds it
    position: Vec3
    rotation: Mat3  # from its own axes to those that it is placed in
    vertex: int  # of a hull: where the next search for a furthest vertex begins, or NONE
    simplex: Vec3  # and its vertices in the three differences that GJK last ended with against a hull, or NONE


def is_terrain(solid: Solid) -> Truth:
    return solid.kind >= HEIGHT_FIELD


class Collider(Record):
    """A shape of a scene. `can_touch` of bounds.py says which pairs can touch."""

    solid: Solid  # in the world if it is fixed, and otherwise on its carrier
    inner_ball: Solid  # a sphere well inside it, placed in the shape's own axes
    inner_radius: float  # of the largest ball about that centre that it holds
    owner: int  # the body or robot that it belongs to
    carrier: int  # the rigid frame that moves it
    parent: int  # in a robot, the nearest carrier above that has shapes
    self_collides: bool
    is_immovable: bool  # whether no contact could change its motion
    group: int
    mask: int
    kind: int  # its row and column in `Space.filters`
    first_partner: int  # in `Space.partners`
    end_partner: int
    link: int  # a number that the shapes of one link share
    first_excluded: int  # in `Space.excluded`
    end_excluded: int


class Bounds(Record):
    """A box along the world's axes."""

    low: Vec3
    high: Vec3


class TreeNode(Record):
    """Nodes are stored depth first, so a subtree of n leaves is 2 n - 1 nodes in a row."""

    bounds: Bounds
    first: int  # its leaves, in `BoundsTree.leaves`
    count: int


class BoundsTree(Record):
    boxes: Buffer[Bounds]
    leaves: Buffer[int]  # indices of the boxes, in the tree's order
    nodes: Buffer[TreeNode]


class Terrain(Record):
    """A height field or a mesh of triangles, in its own axes."""

    kind: int
    low: Vec3  # of the box around its surface
    high: Vec3
    first: int  # a field's first height, or a mesh's first node
    end: int  # of the nodes
    rows: int  # of heights, along x
    columns: int
    cells_per_x: float  # 1/m
    cells_per_y: float


class TerrainNode(Record):
    """Of a mesh's tree, which is stored depth first."""

    bounds: Bounds
    first: int  # its triangles, if it is a leaf
    end: int
    after: int  # the next node that is not under it


class Triangle(Record):
    p: Vec3
    q: Vec3
    r: Vec3


class Terrains(Record):
    items: Span[Terrain]
    heights: Span[float]
    nodes: Span[TerrainNode]
    triangles: Span[Triangle]


class Space(Constant):
    """What all worlds of a scene share. The colliders are the planes, the other fixed shapes, and those that move."""

    colliders: Span[Collider]
    planes: int
    first_moving: int
    fixed: BoundsTree  # over the fixed shapes that are not planes
    terrains: Terrains
    is_heap: bool  # whether moving shapes are too many to list their pairs, and find each other in a tree
    partners: Span[int]  # otherwise, for each moving collider, the earlier moving ones that it may collide with
    excluded: Span[int]  # for each link, those that it passes through. `partners` has left them out already
    kinds: int
    filters: Span[int]  # by pair of kinds. `partners` has taken them into account too
    needs_bounds: bool  # whether anything but planes can be met


class Placement(Record):
    """Where a moving collider is in this step."""

    position: Unmasked[Vec3]
    rotation: Unmasked[Mat3]
    margin: float  # pairs are found up to the sum of two margins apart; that of a fixed shape is zero
    self_margin: float  # the same without its robot's common travel. Two of that robot's shapes take the smaller sum
    allowed_turn: float  # rad: some of its contacts have no row, since it is taken to turn no further
    is_clear: Unmasked[bool]  # of everything, by `clears_everything`. Then its rotation need not be set
    bounds: Unmasked[Bounds]  # with the margin


class Pair(Record):
    """Two colliders that are near each other. `a` moves, and is the later one. The rest is where `touch` ended."""

    a: int
    b: int
    normal: Vec3  # from b to a; zero if there is none to begin from
    vertex_a: int
    vertex_b: int
    simplex_a: Vec3
    simplex_b: Vec3
    is_resting: bool  # the step's own note: whether one of its points ended the last step at rest against the other


class Indices(Record):
    a: int
    b: int


class Heap(Record):
    """What the search among many moving colliders keeps between steps. It changes its time, and never its result."""

    tree: BoundsTree  # over each collider's bounds with room to move
    escaped: Buffer[bool]  # whether it left its roomy box in this step
    escapes: int  # since the tree was built
    near: Buffer[Indices]  # of the placements whose roomy boxes overlap, in the order of pairs
    next_near: int  # the first that has not been looked at in this step
    sorted: Buffer[Indices]
    places: Buffer[int]


class Neighbours(Record):
    """One world's part of the broad phase."""

    placements: Span[Placement]  # of the moving colliders
    pairs: Separate[Buffer[Pair]]  # sorted by a, and then by b
    heap: Separate[Heap]


class ManifoldPoint(Record):
    """The surfaces are at `position + normal * gap / 2` on a, and as far the other way on b."""

    position: Vec3
    normal: Vec3  # from b to a
    gap: float  # negative where they overlap
    feature: int  # the same from step to step while the same corners, edges and faces touch


class HullVertex(Record):
    position: Vec3
    first: int  # its edges
    end: int


class HullEdge(Record):
    """An edge that leaves a vertex."""

    vertex: int  # where it ends
    position: Vec3  # of that vertex, so that a search reads one run of memory
    face: int  # on its left


class HullFace(Record):
    normal: Vec3
    offset: float
    first: int  # its corners, anticlockwise from outside
    end: int


class Hulls(Record):
    """All hulls, each in its own axes. Indices count from the start of these spans."""

    vertices: Span[HullVertex]
    edges: Span[HullEdge]
    faces: Span[HullFace]
    corners: Span[int]  # vertices
    starts: Span[int]  # from `Solid.hull` on: the side of a cube map, then the furthest vertex for each of its cells


class Corner(Record):
    position: Vec3
    feature: int
    edge: int  # the feature of the edge to the next corner


class Outline(Record):
    """The part of a shape that faces the other: a segment, or a polygon in the plane normal · x = offset."""

    corners: Buffer[Corner]
    normal: Vec3
    offset: float


class Difference(Record):
    """A point of the Minkowski difference a - b, and the point of a that gave it."""

    position: Vec3
    on_a: Vec3
    vertex_a: int  # of hulls
    vertex_b: int


class Facet(Record):
    """A triangle of differences, anticlockwise from outside."""

    i: int
    j: int
    k: int
    normal: Vec3
    offset: float


class NearTriangle(Record):
    """Its corners are anticlockwise about `face`, which is its normal on the side of the shape."""

    p: Vec3
    q: Vec3
    r: Vec3
    features: Vec3  # of the corners
    face: Vec3
    is_under_tip: bool  # whether the shape's furthest point against the face is over it
    is_far: bool  # whether the shape is not expected to get there in this step. Then the gap is only a lower bound
    is_guessed: bool  # whether the normal is a guess, and GJK is left until it is seen to be needed
    nearest: Vec3  # its point that is nearest to the shape
    state: int
    normal: Vec3  # these three as in a `Query`
    gap: float
    witness: Vec3


class HoldingPlane(Record):
    """normal · x = offset. A contact keeps the shape above it."""

    normal: Vec3
    offset: float
    is_whole: bool  # whether that holds for all of the shape, and not only over one triangle
    is_foreign: bool  # whether the contact is with another shape, which may leave the holding to this one


class TerrainSearch(Record):
    """The work on one shape and one terrain, in the terrain's axes. Its points are relative to the shape's `centre`."""

    kind: int
    terrain: int
    centre: Vec3
    inside: Vec3  # a point well inside the shape
    extent: Vec3  # half the edges of the box around it
    travel: Vec3  # of the centre in this step, if nothing touches it
    doubt: float  # how much further than that any point of it may go
    width: float  # how far it looks around the shape and its way: the margin, unless that would find too much
    first_contact: int  # of the shape's with other things, in the list that the step is adding to
    triangles: Buffer[NearTriangle]
    order: Buffer[int]
    planes: Buffer[HoldingPlane]
    offered: Buffer[ManifoldPoint]
    kept: Buffer[ManifoldPoint]


class Manifold(Record):
    """The contacts of a pair of colliders, as the search for seams sees them."""

    a: int
    b: int
    first: int
    end: int
    normal: Vec3  # of the least gap
    gap: float
    group: int  # the first manifold whose a has the same carrier
    is_inner_ball: bool
    is_hidden: bool
    how: int
    new_normal: Vec3


class Query(Record):
    """The work of one `touch`, in the world's axes with the origin at a."""

    hulls: Hulls
    a: Solid  # a sphere if there is one, else the smaller shape
    b: Solid
    margin: float
    only_sign: bool  # whether an overlap needs no depth and no manifold: one point with a negative gap will do
    slack: float  # the share of a gap by which GJK may understate it; zero but for a hull and a triangle
    size: float  # the smaller of the two: the unit of all tolerances

    normal: Vec3  # the direction of the widest gap found, from b to a
    gap: float  # between the surfaces, along it
    witness: Vec3  # the point of a's core that is nearest to b, or deepest in it
    least: float  # the least gap of the points offered, within the margin or not
    points: Buffer[ManifoldPoint]  # those within the margin

    outline_a: Outline
    outline_b: Outline
    clipped: Buffer[Corner]
    differences: Buffer[Difference]
    facets: Buffer[Facet]
    horizon: Buffer[Indices]  # edges between differences
    search: TerrainSearch
    manifolds: Buffer[Manifold]
