import pytest

from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.settings import Settings, load_settings
from navmcp_edge.core.settings.profiles import shipped_profiles


@pytest.fixture
def write(tmp_path):
    def write(text, name="navmcp.toml"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


@pytest.mark.parametrize("name", shipped_profiles())
def test_each_shipped_profile_is_valid_and_only_the_go2s_names_a_robot(write, name):
    settings = load_settings(write(f'profiles = ["{name}"]'))
    assert settings.hardware.robot == ("go2" if name == "go2" else None)


def test_the_shipped_go2_is_the_robot_that_is_simulated(write):
    assert load_settings(write('profiles = ["go2", "d435i-nose"]')).robot == RobotProfile()


def test_later_profiles_then_the_file_then_the_command_line_win_key_by_key(write):
    write("[robot.camera]\nheight_m = 0.5\nleft_m = 0.1\n[models]\nthreads = 1", "mine.toml")
    file = write('profiles = ["thor", "d455-nose", "mine.toml"]\n[robot.camera]\nleft_m = 0.2\nforward_m = 0.3')
    settings = load_settings(file, {"robot.camera.forward_m": 0.25, "models.threads": None})
    camera = settings.robot.camera
    assert (camera.min_range_m, camera.height_m, camera.left_m, camera.forward_m) == (0.34, 0.5, 0.2, 0.25)
    assert (settings.board.soc, settings.models.threads) == ("tegra264", 1)


def test_a_path_is_relative_to_the_file_that_gives_it(write, tmp_path):
    write('[models]\ndetector = "owl"\n[storage]\nstate_dir = "state"', "lab/mine.toml")
    settings = load_settings(write('profiles = ["lab/mine.toml"]\n[models]\nsummarizer = "smol"'))
    assert (settings.models.detector, settings.storage.state_dir) == (tmp_path / "lab/owl", tmp_path / "lab/state")
    assert settings.models.summarizer == tmp_path / "smol"


@pytest.mark.parametrize(
    ("settings", "profile", "message"),
    [
        ('profiles = ["orin"]', "", "Unknown profile 'orin'.*orin-nano-8gb"),
        ('profiles = "go2"', "", "must be a list"),
        ("profiles = [2]", "", "must be a list"),
        ('profiles = ["absent.toml"]', "", "Cannot read the profile .*absent.toml"),
        ('profiles = ["mine.toml"]', "[robot", "mine.toml is not valid TOML"),
        ('profiles = ["mine.toml"]', 'profiles = ["mine.toml"]', "names other profiles"),
        ('profiles = ["mine.toml"]', "robot.max_speed = 1", "in .*mine.toml. Did you mean robot.max_speed_mps"),
        ('profiles = ["go2", "mine.toml"]', "robot.max_speed_mps = 3", "robot.max_speed_mps in .*mine.toml"),
        ('profiles = ["mine.toml", "go2"]', "robot = 3", "Setting robot in .*mine.toml"),
        ('profiles = ["go2"]\nrobot.width_m = -1', "", "robot.width_m in .*navmcp.toml"),
    ],
)
def test_a_mistake_is_refused_with_the_file_that_holds_it(write, settings, profile, message):
    write(profile, "mine.toml")
    with pytest.raises(BadInput, match=message):
        load_settings(write(settings))


def test_a_robot_is_picked_up_only_from_a_file_that_someone_named(write, tmp_path, monkeypatch):
    file = write('profiles = ["go2"]')
    monkeypatch.chdir(tmp_path)
    assert load_settings() == Settings()
    monkeypatch.setenv("NAVMCP_CONFIG", str(file))
    assert load_settings().hardware.robot == "go2"
    assert load_settings(write("", "other.toml")).hardware.robot is None
    monkeypatch.setenv("NAVMCP_CONFIG", "")
    assert load_settings().hardware.robot is None


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("a = " + "[" * 5000 + "]" * 5000, "nests"),
        (".".join("a" * 900) + " = 1", "nests"),
        ("#" * 10**6, "characters"),
        ('robot.name = "a/b"', "letters, digits, spaces"),
        ('planner.key_env = "sk-123"', "variable's name"),
    ],
    ids=["lists", "tables", "size", "name", "variable"],
)
def test_an_absurd_file_or_a_bad_name_is_refused_in_words(tmp_path, text, why):
    (tmp_path / "s.toml").write_text(text)
    with pytest.raises(BadInput, match=why):
        load_settings(tmp_path / "s.toml")
    assert load_settings(None, {"robot.name": "Lab Go2"}).robot.name == "Lab Go2"
