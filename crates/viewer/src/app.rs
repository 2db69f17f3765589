//! The whole window: its layout, what it shows before a level is ready, and how often it is drawn.

use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use eframe::egui::{self, CentralPanel, Frame, Margin, Panel, RichText, Ui, ViewportCommand};
use nextroom_client::{Client, ClientError};

use crate::draw::Drawer;
use crate::panels::{self, SaveDialog};
use crate::session::Session;
use crate::stage::Stage;
use crate::{Options, Subject, theme, widgets};

/// Between frames while nothing is being moved: in front, behind another window, and on an adapter in software.
const GAPS: [Duration; 3] = [Duration::from_millis(66), Duration::from_millis(125), Duration::from_millis(250)];

enum State {
    Connecting(JoinHandle<Result<Client, ClientError>>),
    Failed(String),
    Connected(Box<Session>),
}

pub struct App {
    /// None draws all but the level's own picture.
    pub drawer: Option<Drawer>,
    options: Options,
    state: State,
    stage: Stage,
    /// The octave that the chosen source's figures are for. None is 1 to 4 kHz.
    band: Option<usize>,
    dialog: Option<SaveDialog>,
    software: bool,
    title: String,
    /// When a level was last shown, or the window opened.
    waiting_since: Instant,
}

fn connect(subject: Subject) -> State {
    State::Connecting(std::thread::spawn(move || match subject {
        Subject::Level(_, launch) => Client::launch(&launch),
        Subject::Service(socket) => Client::connect(socket),
    }))
}

impl App {
    pub fn new(context: &egui::Context, options: Options, drawer: Option<Drawer>, software: bool) -> Self {
        theme::apply(context);
        let (state, stage) = (connect(options.subject.clone()), Stage::new(options.view, options.paint));
        let (band, dialog, title) = Default::default();
        Self { drawer, options, state, stage, band, dialog, software, title, waiting_since: Instant::now() }
    }

    pub fn session(&mut self) -> Option<&mut Session> {
        if let State::Connected(session) = &mut self.state { Some(session) } else { None }
    }

    /// Why there is nothing to show, or why what was asked for can't be.
    pub fn failure(&self) -> Option<String> {
        match &self.state {
            State::Connecting(_) => None,
            State::Failed(why) => Some(why.clone()),
            State::Connected(session) => {
                [&session.broken, &session.lost, &session.trouble].into_iter().flatten().next().cloned()
            }
        }
    }

    fn advance(&mut self) {
        if matches!(&self.state, State::Connecting(thread) if thread.is_finished())
            && let State::Connecting(thread) =
                std::mem::replace(&mut self.state, State::Failed("the service didn't start".into()))
            && let Ok(client) = thread.join()
        {
            self.state = match client {
                Ok(client) => State::Connected(Session::new(client, self.options.clone()).into()),
                Err(why) => State::Failed(why.to_string()),
            };
        }
        let height = self.stage.floors_height();
        self.session().into_iter().for_each(|session| session.poll(height));
    }

    pub fn show(&mut self, ui: &mut Ui) {
        widgets::landmark("frame", egui::Pos2::ZERO);
        self.advance();
        let size = ui.available_size();
        let Self { state: State::Connected(session), stage, drawer, band, dialog, .. } = self else {
            return self.wait(ui);
        };
        if !session.is_ready() {
            return self.wait(ui);
        }
        self.waiting_since = Instant::now();
        let frame = |x, y| Frame::new().fill(theme::PANEL).inner_margin(Margin::symmetric(x, y));
        Panel::top("toolbar").frame(frame(10, 6)).show(ui, |ui| panels::toolbar(ui, session, stage, dialog));
        let right = Panel::right("chosen")
            .frame(frame(12, 8))
            .resizable(false)
            .exact_size((0.235 * size.x).clamp(290.0, 420.0));
        right.show(ui, |ui| panels::chosen(ui, session, stage, band));
        let bottom = Panel::bottom("meters")
            .frame(frame(12, 2))
            .resizable(false)
            .exact_size((0.22 * size.y).clamp(166.0, 230.0));
        bottom.show(ui, |ui| panels::meters(ui, session));
        let left =
            Panel::left("lists").frame(frame(12, 2)).resizable(false).exact_size((0.155 * size.x).clamp(190.0, 260.0));
        left.show(ui, |ui| panels::lists(ui, session, stage));
        panels::notices(ui, session);
        CentralPanel::no_frame().show(ui, |ui| stage.show(ui, session, drawer.as_mut()));
        if ui.input(|input| input.viewport().close_requested()) && session.edits.unsaved && session.is_own() {
            ui.send_viewport_cmd(ViewportCommand::CancelClose);
            *dialog = Some(SaveDialog::new(session, true));
        }
        dialog.take_if(|dialog| dialog.show(ui, session));
    }

    /// Progress, or why there is none.
    fn wait(&mut self, ui: &mut Ui) {
        let (error, step) = match &self.state {
            State::Connecting(_) => (None, 0.0),
            State::Failed(why) => (Some(why.clone()), 0.0),
            State::Connected(session) if session.loading => (None, 1.0),
            State::Connected(session) => {
                let geometry = if session.feed.history.is_empty() { 0.0 } else { session.feed.solid.progress() };
                (session.broken.clone().or(session.lost.clone()), 2.0 + geometry)
            }
        };
        let name = self.name();
        CentralPanel::no_frame().frame(Frame::new().fill(theme::BACKDROP)).show(ui, |ui| {
            let card = egui::Rect::from_center_size(ui.max_rect().center(), egui::vec2(560.0, 220.0));
            let ui = &mut ui.new_child(egui::UiBuilder::new().max_rect(card));
            ui.spacing_mut().item_spacing.y = 10.0;
            let Some(why) = error else {
                const STEPS: [&str; 4] = [
                    "Starting the service",
                    "Reading the level, finding its rooms and tracing its cache",
                    "Fetching its triangles",
                    "Looking for leaks",
                ];
                ui.heading(format!("Opening {name}"));
                ui.add(egui::ProgressBar::new((step + 0.3) / STEPS.len() as f32).desired_height(6.0));
                let seconds = self.waiting_since.elapsed().as_secs();
                widgets::marked("progress", ui.label(format!("{}…  {seconds} s", STEPS[step as usize])));
                return;
            };
            ui.heading(RichText::new(format!("{name} can't be shown")).color(theme::WARNING));
            widgets::marked(&format!("error: {why}"), ui.add(egui::Label::new(&why).selectable(true)));
            if widgets::button(ui, "Try again").clicked() {
                self.waiting_since = Instant::now();
                match self.session().and_then(|session| Some((session.level.clone()?, session))) {
                    Some((level, session)) => session.open(level),
                    None => self.state = connect(self.options.subject.clone()),
                }
            }
        });
    }

    fn name(&self) -> String {
        match (&self.state, &self.options.subject) {
            (State::Connected(session), _) => session.name(),
            (_, Subject::Level(path, _)) => path.file_name().unwrap_or_default().to_string_lossy().into(),
            (_, Subject::Service(_)) => "the game's level".into(),
        }
    }
}

impl eframe::App for App {
    fn ui(&mut self, ui: &mut Ui, _: &mut eframe::Frame) {
        self.show(ui);
        let unsaved = self.session().is_some_and(|session| session.edits.unsaved);
        let title = format!("{}{} - Nextroom", self.name(), if unsaved { " *" } else { "" });
        if title != self.title {
            ui.send_viewport_cmd(ViewportCommand::Title(title.clone()));
            self.title = title;
        }
        let gap = GAPS[if self.software { 2 } else { usize::from(!ui.input(|input| input.focused)) }];
        // egui takes off what it expects a frame to last.
        let gap = gap + Duration::from_secs_f32(ui.input(|input| input.predicted_dt));
        ui.request_repaint_after(if self.stage.moving { Duration::ZERO } else { gap });
    }
}
